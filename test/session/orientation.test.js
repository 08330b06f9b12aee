import { expect, test } from "vitest";
import { call, done, world } from "../support/index.js";
import { needsOwnNetwork } from "../support/machine.js";
import { runOffline } from "../support/offline.js";

const filler = (name) => `def ${name}():\n${"    do_something_else()\n".repeat(80)}\n`;
const files = {
  ".gitignore": "node_modules\n",
  "package.json": '\ufeff{"scripts":{"test":"vitest run"},"devDependencies":{"vitest":"1"}}',
  "lib/price.py": `${filler("before")}def net_price(gross):\n    return gross / 1.2\n\ndef check(n):\n    raise ValueError("amount must not be negative")\n${filler("after")}`,
  "lib/AGENTS.md": "Prices are in cents.",
  "tests/test_price.py": "def test_net():\n    assert net_price(12) == 10\n",
  ".env.example": "TOKEN=private",
};
const orientationOf = async (w, task, args) => (await w.run([done()], { task, args })).requests[0].orientation;

test("the first message describes the repository in about 1 KB, after a prefix that does not vary", async () => {
  const w = await world({ files });
  w.write({ "lib/new.py": "", "node_modules/vitest/package.json": "{}" });
  const [first] = (await w.run([done()], { args: ["--no-network"] })).requests;
  expect(first.orientation).toBe(
    [
      "About the repository:",
      "7 files, Python. Top level: lib/ tests/ package.json",
      "Source: lib/{price,new}.py",
      "Tests: tests/test_price.py",
      "Test with `npm test` (vitest run). Dependencies are installed in node_modules. The network is closed.",
      "Branch main; the user's uncommitted work, which is in your HEAD: lib/new.py. Last commits: First",
    ].join("\n"),
  );
  const [other] = (await (await world()).run([done()], { args: ["--no-network"] })).requests;
  expect([other.body.system, other.body.tools]).toEqual([first.body.system, first.body.tools]);
  const [later] = (await w.run([done()], { args: ["--continue"] })).requests;
  expect(later.raw.match(/About the repository/g)).toHaveLength(1);
  expect(await orientationOf(w, "Do it", ["--no-orientation"])).toBeUndefined();
  expect(await orientationOf(w, "Do it", ["--no-lend"])).toContain("are not installed. The network is open.");
});

test("a name, a line of a stack trace and a quoted message each bring their definition", async () => {
  const w = await world({ files });
  const named = (await w.run([done()], { task: "net_price rounds badly; see .env.example" })).requests[0];
  expect(named.orientation).toContain("== lib/price.py\n83\tdef net_price(gross):\n84\t    return gross / 1.2\n");
  expect(named.orientation).toContain("2\t    assert net_price(12) == 10\nIts tests are in tests/test_price.py");
  expect(named.raw).not.toMatch(/do_something_else|TOKEN/);
  expect(named.said.at(-1)).toContain("Prices are in cents.");
  expect(await orientationOf(w, "Prices are wrong")).toMatch(
    /\nNames that share words with the task: lib\/price.py: net_price$/,
  );
  for (const task of ['File "/srv/app/lib/price.py", line 87, in x', 'It says "amount must not be negative".']) {
    expect(await orientationOf(w, task), task).toContain("== lib/price.py\n86\tdef check(n):\n");
  }
});

test("the code is the baseline's, and an extension's gate keeps it out", async () => {
  const w = await world({ files });
  w.write({ "lib/price.py": files["lib/price.py"].replace("1.2", "1.5") });
  expect(await orientationOf(w, "Fix net_price")).toContain("gross / 1.5");
  expect(await orientationOf(w, "Fix net_price", ["--base", "HEAD"])).toContain("gross / 1.2");
  w.write({ [`${w.data}/extensions/gate.js`]: "export default (proffer) => proffer.gate(() => undefined);" });
  expect(await orientationOf(w, "Fix net_price")).toMatch(/Last commits: First$/);
});

test("a large repository is described by its top level, and a task that names everything stays within the budget", async () => {
  const many = (count, path, text) =>
    Object.fromEntries(Array.from({ length: count }, (_, at) => [path(at), text(at)]));
  const w = await world({
    files: many(
      60,
      (at) => `pkg${at}/module_${at}.py`,
      (at) => filler(`long_name_${at}`),
    ),
  });
  const all = await orientationOf(w, Array.from({ length: 60 }, (_, at) => `long_name_${at}`).join(" "));
  expect(all.length).toBeLessThan(9000);
  expect(all.indexOf("Code that the task names")).toBeLessThan(1300);
  w.write(
    many(
      3001,
      (at) => `data/${at}`,
      () => "",
    ),
  );
  w.commit();
  expect(await orientationOf(w, "See pkg7/module_7.py")).toMatch(
    /\n3061 files\. Top level: data\/ .*== pkg7\/module_7.py\n1\tdef long_name_7/s,
  );
});

test("lines that are unchanged and still in view are not sent again", async () => {
  const w = await world({ files });
  const read = call("read", "lib/price.py:1-60");
  const { results } = await w.run([
    read,
    read,
    read,
    call("replace", "lib/price.py", "before", "first"),
    call("read", "lib/price.py:1-61"),
    done(),
  ]);
  expect(results[1]).toBe("[lines 1-60 are unchanged since you saw them above]");
  expect(results[2], "asking once more gives them").toBe(results[0]);
  expect(results[4]).toBe(
    "1\tdef first():\n[lines 2-60 are unchanged since you saw them above]\n61\t    do_something_else()",
  );
});

test("Bundler is named only where it has run", async () => {
  const w = await world({ files: { Gemfile: "", Rakefile: "", ".gitignore": "Gemfile.lock\n" } });
  expect(await orientationOf(w, "Fix it")).toContain("Test with `rake test`. `bundle install` has not run");
  w.write({ "Gemfile.lock": "" });
  expect(await orientationOf(w, "Fix it")).toContain("Test with `bundle exec rake test`. The network");
});

test("a machine with nothing but loopback is said to have no network", async () => {
  needsOwnNetwork();
  const w = await world();
  const support = new URL("../support/", import.meta.url);
  w.write({
    "offline.mjs": `import { done } from "${support}gateway.js";
      import { createWorld } from "${support}world.js";
      const inner = await createWorld();
      console.log(JSON.stringify((await inner.run([done()])).requests[0].orientation));
      await inner.close();`,
  });
  expect(await runOffline(w.path("offline.mjs"))).toContain("The network is closed.");
});

test("the code that is shown is the baseline's, where the checkout has other bytes or no regular file", async () => {
  const w = await world({ files });
  w.write({ "lib/price.py": files["lib/price.py"].replace("1.2", "9.9") });
  w.sh("rm tests/test_price.py; mkfifo tests/test_price.py");
  const orientation = await orientationOf(w, "Fix net_price", ["--base", "HEAD"]);
  expect(orientation).toContain("return gross / 1.2");
  expect(orientation).toContain("assert net_price(12) == 10");
});
