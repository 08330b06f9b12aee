import { describe, expect, test } from "vitest";
import { gitMarkersIn, holdsMarkers } from "../../src/proposal/markers.ts";
import { bash, call, done, refuse, say, world } from "../support/index.js";

const text = (name) => Array.from({ length: 20 }, (_, at) => `${name} line ${at}\n`).join("");
const resolve = (w, script, ...args) => w.run(script, { command: ["resolve", ...args] });
const told = ({ requests }) => requests[0].said.join("\n");
const states = async (w) => JSON.parse((await w.proffer(["proposals", "--json"])).stdout).map(({ state }) => state);

describe("a proposal", () => {
  test("goes back to its session with markers, is not done while they remain, and ends as one that applies", async () => {
    const w = await world({ files: { "a.txt": "one\r\ntwo\r\n", "b.txt": text("b") } });
    const edits = bash("printf 'agent\\r\\ntwo\\r\\n' >a.txt; echo more >>b.txt");
    const first = (await w.run([edits, done("Change a and b")], { task: "The first task" })).result;
    expect(await resolve(w, [], "last")).toMatchObject({
      status: 2,
      stderr: expect.stringContaining("applies as it is"),
    });
    w.write({ "a.txt": "user\r\ntwo\r\n" });
    w.commit("Say user");
    w.write({ "b.txt": `dirty\n${text("b")}` });
    const before = w.fingerprint();

    // A run that never reaches the model leaves the proposal as it was.
    expect((await resolve(w, [refuse(401, "no")], "last")).result.proposal_ref).toBe(null);
    expect(await states(w)).toEqual(["conflicts"]);

    const lazy = await resolve(w, [bash("cat a.txt"), done(), done()], first.run_id, "--apply");
    expect(told(lazy)).toMatch(/The first task.*a\.txt has conflict markers.*Say user/s);
    expect(lazy.results.at(-1)).toMatch(
      /<<<<<<< today's files\s+user\s.*\sone\s+=======\s+agent\s+>>>>>>> the proposal/s,
    );
    expect(lazy.requests.at(-1).said.at(-1)).toContain("Conflict markers remain in a.txt");
    expect(lazy.result).toMatchObject({
      exit_code: 5,
      verdict: "partial",
      applied: false,
      session_id: first.session_id,
    });
    expect(lazy.result.resolve.conflicts).toMatchObject([{ path: "a.txt", kind: "text" }]);
    expect(w.git("show", "-s", lazy.result.proposal_ref)).not.toContain("Status: done");

    // A plain follow-up cannot call it done either, even with only the middle marker left.
    const half = await w.run([bash("sed -i '/^[<|>]/d;' a.txt"), done(), done()], { args: ["--continue"] });
    expect(half.result).toMatchObject({ exit_code: 5, verdict: "partial" });

    const fixed = await resolve(w, [call("write", "a.txt", "both\r\ntwo\r\n"), done("Both")], "last", "Keep both");
    expect(fixed.result).toMatchObject({ exit_code: 0, verdict: "done", session_id: first.session_id });
    expect(w.fingerprint()).toEqual(before);
    expect(await states(w)).toEqual(["applies", "superseded", "superseded", "superseded"]);
    expect((await w.proffer(["apply", "last"])).status).toBe(0);
    expect([w.read("a.txt"), w.read("b.txt")]).toEqual(["both\r\ntwo\r\n", `dirty\n${text("b")}more\n`]);
    expect((await resolve(w, [], "last")).stderr).toContain("is applied");
  });

  test("shows the model its own message, and is partial until the model has reported", async () => {
    const w = await world();
    await w.run([bash("echo agent >a.txt"), done("Change a")]);
    w.write({ "a.txt": "user\n" });
    const run = await resolve(w, [bash("echo both >a.txt"), refuse(401, "no")], "last");
    const reminder = run.requests[0].said.at(-1);
    expect(reminder).toContain("and not only the latest step.\n\nChange a\n\nStatus: done\n");
    expect(reminder).not.toContain("ended early");
    expect(w.git("show", "-s", run.result.proposal_ref)).toContain("Status: partial");
  });

  test("without its session follows renames, and names each conflict that has no markers", async () => {
    const names = ["deleted", "kept", "moved", "renamed", "twice"];
    const w = await world({ files: { ...Object.fromEntries(names.map((name) => [name, text(name)])), image: "\0a" } });
    const edits =
      "for f in deleted moved; do echo agent >>$f; done; rm kept; mv renamed new; mv twice left; printf '\\0b' >image";
    const first = await w.run([bash(edits), done("Many changes")], { args: ["--no-session"] });
    w.sh(
      "rm deleted; echo user >>kept; mv moved there; sed -i 1s/^/user/ renamed; mv twice right; printf '\\0c' >image",
    );

    const ran = await resolve(w, [say("Title: Many changes, merged\nStatus: done\nKept theirs.")], "last");
    expect(ran.result).toMatchObject({ exit_code: 0, verdict: "done" });
    const kinds = Object.fromEntries(ran.result.resolve.conflicts.map(({ path, kind }) => [path, kind]));
    expect(kinds).toEqual({ deleted: "deleted", kept: "deleted", image: "binary", twice: "renamed" });
    const notices = ran.events.filter(({ type }) => type === "notice").map(({ message }) => message);
    expect(notices.join("\n")).toMatch(/image is binary.*today's version stays/);
    const [, theirs] = /image is binary.*git show (\w+)/.exec(told(ran));
    expect(w.git("show", theirs)).toBe("\0b");
    const { proposal_ref: ref } = ran.result;
    expect(w.git("show", "-s", "--format=%B", ref)).toMatch(
      new RegExp(`^Many changes, merged\n.*Carries: ${first.result.run_id}`, "s"),
    );
    expect(w.git("diff", "--name-status", "--no-renames", `${ref}^`, ref)).toBe(
      "A\tleft\nA\tnew\nD\trenamed\nM\tthere",
    );
    expect(w.git("show", `${ref}:new`, `${ref}:there`)).toBe(`user${text("renamed")}${text("moved")}agent`);
  });
});

describe("the user's own operation", () => {
  async function diverged() {
    const w = await world({ files: { "a.txt": "one\n", image: "\0a", gone: "old\n" } });
    w.sh(`git checkout -qb side; echo side >a.txt; printf '\\0b' >image; echo new >gone; echo x >clean`);
    w.commit("Work on the side");
    w.sh(`git checkout -q main; echo main >a.txt; printf '\\0c' >image; rm gone`);
    w.commit("Work on main");
    return w;
  }

  test.for([
    ["merge", "git merge side"],
    ["rebase", "git rebase side"],
    ["cherry-pick", "git cherry-pick side"],
  ])("a stopped %s is resolved, and left for the user to continue", async ([name, command]) => {
    const w = await diverged();
    w.sh(`${command} || true`);
    const before = w.fingerprint();
    const ran = await resolve(w, [done(), call("write", "a.txt", "both\n"), done("Resolve")]);
    expect(ran.result).toMatchObject({
      exit_code: 0,
      verdict: "done",
      resolve: { next: expect.stringContaining(`git ${name} --continue`) },
    });
    expect(ran.result.resolve.conflicts.map(({ path, kind }) => `${path} ${kind}`)).toEqual([
      "a.txt text",
      "gone deleted",
      "image binary",
    ]);
    for (const subject of ["Work on the side", "Work on main"]) expect(told(ran)).toContain(subject);
    expect(w.fingerprint()).toEqual(before);

    expect((await w.proffer(["apply", "last"])).status).toBe(0);
    const after = w.fingerprint();
    expect(Object.keys(after).filter((path) => after[path] !== before[path])).toEqual(["a.txt"]);
    w.sh(`git add -A; GIT_EDITOR=true git ${name} --continue`);
    expect([w.git("show", "HEAD:a.txt"), w.git("status", "--porcelain")]).toEqual(["both", ""]);
  });

  test("a plain run's refusal names resolve, and a read-only run works", async () => {
    const w = await diverged();
    expect(await resolve(w, [])).toMatchObject({ status: 2, stderr: expect.stringContaining("proffer resolve REF") });
    w.sh("git merge side || true");
    const before = w.fingerprint();
    expect(await w.run([])).toMatchObject({ status: 2, stderr: expect.stringContaining("`proffer resolve`") });
    const asked = await w.run([call("read", "a.txt"), say("They differ.")], { args: ["--read-only"] });
    expect([asked.status, asked.results[0]]).toEqual([0, expect.stringContaining("<<<<<<< HEAD")]);
    const gaveUp = await resolve(w, [say("Title: None\nStatus: blocked")], "Prefer the side");
    expect([gaveUp.status, gaveUp.result.verdict, gaveUp.requests.length]).toEqual([5, "partial", 1]);
    expect(w.fingerprint()).toEqual(before);
  });
});

test("lines that only look like markers do not count", () => {
  const quoted = "Heading\n=======\n<<<<<<< example\n";
  const markers = gitMarkersIn(Buffer.from(`${quoted}<<<<<<< HEAD\na\n=======\nb\n>>>>>>> side\n`), [
    Buffer.from(quoted),
  ]);
  const holds = (rest) => holdsMarkers(Buffer.from(quoted + rest), markers);
  expect(["a\nb\n", "a\n=======\nb\n", "a\r\n>>>>>>> side\r\n"].map(holds)).toEqual([false, true, true]);
  expect(gitMarkersIn(Buffer.from(quoted), [Buffer.from(quoted)])).toBeUndefined();
});
