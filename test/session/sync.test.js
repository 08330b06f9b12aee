// The user's edits reach an open session, in checkouts that are not plain.
import { expect, test } from "vitest";
import { peerOn } from "../control/served.js";
import { bash, call, done, say, world } from "../support/index.js";

function serve(w, ...args) {
  const child = w.start(["agent", "rpc", ...args], { stdin: "pipe" });
  const peer = peerOn(child.stdout, child.stdin);
  const send = (...script) => {
    w.gateway.script = script;
    return peer.result("send", { text: "Go on", wait: true });
  };
  return { child, peer, send, sync: () => peer.result("sync") };
}
const changesOf = (w, { commit }) => w.git("show", "--format=", "--name-status", commit);
const apply = async (w) => expect((await w.proffer(["agent", "apply", "last"])).status).toBe(0);
const nothing = { changed: [], conflicts: [] };

test("edits to a CRLF file and to a mode are merged, and a lent folder is no edit", async () => {
  const w = await world({
    files: { ".gitattributes": "* text eol=crlf\n", ".gitignore": "node_modules\n", "b.sh": "b\r\n" },
  });
  w.write({ "a.txt": "1\r\n2\r\n3\r\n4\r\n5\r\n", "node_modules/x/index.js": "x" });
  const { send, sync } = serve(w);
  await send(bash("sed -i.old s/1/one/ a.txt; rm a.txt.old; printf 'c\\r\\n' >> b.sh"), done());
  expect(await sync()).toEqual(nothing);
  w.write({ "a.txt": "1\r\n2\r\n3\r\n4\r\nfive\r\n" });
  w.sh("chmod +x b.sh");
  expect(await sync()).toEqual({ changed: ["a.txt", "b.sh"], conflicts: [] });
  expect(await sync()).toEqual(nothing);
  await send(bash("cp node_modules/x/index.js c.txt"), done());
  await apply(w);
  expect([w.read("a.txt"), w.read("c.txt")]).toEqual(["one\r\n2\r\n3\r\n4\r\nfive\r\n", "x"]);
  expect(w.sh("test -x b.sh; cat b.sh")).toBe("b\r\nc");
});

test("an edit in a submodule is merged, and a rewind keeps it", async () => {
  const w = await world();
  w.sh(`git init -q ../lib; cd ../lib; seq 5 > n.txt; git add .; git commit -qm First
    cd ../repo; git -c protocol.file.allow=always submodule -q add ../lib lib; git commit -qm Second`);
  const { peer, send, sync } = serve(w);
  await send(bash("echo 6 >> lib/n.txt"), done());
  expect(await sync()).toEqual(nothing);
  await send(bash("echo 7 >> lib/n.txt"), done());
  w.write({ "lib/n.txt": "one\n2\n3\n4\n5\n" });
  expect(await sync()).toEqual({ changed: ["lib/n.txt"], conflicts: [] });
  await peer.result("rewind", { to: (await peer.result("rewind")).points[1].id });
  await apply(w);
  expect(w.read("lib/n.txt")).toBe("one\n2\n3\n4\n5\n6\n");
});

test("a conflict can leave nothing to propose, without a stored session or with setup", async () => {
  const w = await world();
  w.settings({ setup: "echo made > made.txt" });
  const { send, sync } = serve(w, "--no-session");
  await send(call("write", "a.txt", "agent\n"), done("Change a"));
  w.write({ "a.txt": "user\n" });
  expect(await sync()).toEqual({ changed: ["a.txt"], conflicts: ["a.txt"] });
  expect((await send(say("Nothing."))).status).toBe("clean");
  expect(changesOf(w, await send(bash("cp made.txt b.txt"), done()))).toBe("A\tb.txt");
});

test("a sync that cannot happen is an error, and the session goes on", async () => {
  const w = await world();
  const { send, sync } = serve(w);
  await send(call("write", "b.txt", "b"), done());
  w.sh("git checkout -qb side; echo side > a.txt; git commit -qam Side; git checkout -q main");
  w.sh("echo main > a.txt; git commit -qam Main; git merge side || true");
  await expect(sync()).rejects.toThrow(/merge/);
  expect(changesOf(w, await send(call("write", "c.txt", "c"), done()))).toBe("A\tb.txt\nA\tc.txt");
});

test("after a setup command fails in a sync, the next prompt tries afresh and has the earlier work", async () => {
  const w = await world();
  w.settings({ setup: "test ! -f broken" });
  const { send, sync } = serve(w);
  await send(call("write", "b.txt", "b"), done());
  w.write({ broken: "" });
  await expect(sync()).rejects.toThrow(/setup command failed/);
  w.sh("rm broken");
  expect(changesOf(w, await send(call("write", "c.txt", "c"), done()))).toBe("A\tb.txt\nA\tc.txt");
});

test("a session on --base says that it cannot sync", async () => {
  await expect(serve(await world(), "--base", "main").sync()).rejects.toThrow(/--base/);
});
