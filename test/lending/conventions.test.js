import { expect, test } from "vitest";
import { absentNote } from "../../src/lending/absent.ts";
import { bash, call, done, world } from "../support/index.js";

test("installed packages that no rule ignores are lent and noted, and the model hears what it lacks", async () => {
  const w = await world({
    files: { ".gitignore": ".env\n.bundle\n*.log\n", "package.json": "{}", "kept/node_modules/.bin/old": "" },
  });
  w.write({
    ...{ "node_modules/dep/index.js": "dep\n", "new/py/pyvenv.cfg": "", "new/py/lib/a.py": "lib\n" },
    ...{ "fixture/node_modules/a.js": "", "kept/node_modules/new.js": "", "own/pyvenv.cfg": "", "own/app.py": "" },
    ...{ ".env": "dummy", "debug.log": "" },
    ".bundle/config": '---\nBUNDLE_GEMS__EXAMPLE__COM: "me:dummy"\nBUNDLE_PATH: "vendor/bundle"\n',
  });
  const { results, result, events, requests } = await w.run([
    bash("cat node_modules/dep/index.js new/py/lib/a.py .bundle/config; touch node_modules/dep/more.js"),
    call("write", "fixture/node_modules/a.js", "edited"),
    done(),
  ]);
  expect(results[0]).toContain('dep\nlib\n---\nBUNDLE_PATH: "vendor/bundle"');
  expect(w.git("ls-tree", "-r", "--name-only", result.commit).split("\n")).toEqual([
    ...[".gitignore", "fixture/node_modules/a.js", "kept/node_modules/.bin/old", "kept/node_modules/new.js"],
    ...["own/app.py", "own/pyvenv.cfg", "package.json"],
  ]);
  const notices = events.map(({ message }) => message).join("\n");
  expect(notices).toMatch(/Left out of the snapshot: new\/py \(installed packages.*node_modules \(installed/);
  const { system, messages } = requests[0].body;
  expect(JSON.stringify(messages)).toContain("your copy lacks: .env. If you need one");
  expect(JSON.stringify(system)).not.toContain("lacks");
});

test("the note on absent files is bounded, and names those nearest to the root", () => {
  const deep = Array.from({ length: 5000 }, (_, index) => `a/${"b".repeat(200)}${index}`);
  const note = absentNote([...deep, "dist"]);
  expect(note).toMatch(/lacks: dist, .* and 4981 more\./);
  expect(note.length).toBeLessThan(2000);
  expect(absentNote(["a/__pycache__", ".DS_Store"])).toBeUndefined();
});
