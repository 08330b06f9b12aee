import { expect, test } from "vitest";
import { world } from "../support/index.js";
import { propose } from "./promises.js";

const flagsOf = ({ result }) => Object.fromEntries(result.flags.map(({ path, reason }) => [path, reason]));

test("changed and deleted tests are flagged, and new tests and other files are not", async () => {
  const tests = ["test/a.js", "src/a.test.ts", "pkg/a_test.go", "test_a.py", "conftest.py", "src/SumTest.java"];
  const others = ["src/latest.js", "src/contest.py", "docs/testing.md"];
  const w = await world({
    files: Object.fromEntries([...tests, ...others, "spec/gone.rb"].map((path) => [path, "1"])),
  });
  const run = await propose(w, `echo | tee ${[...tests, ...others].join(" ")} test/new.js; rm spec/gone.rb`);
  expect(flagsOf(run)).toEqual({
    ...Object.fromEntries(tests.map((path) => [path, "existing test changed"])),
    "spec/gone.rb": "existing test deleted",
  });
});

test("what later runs by itself is flagged", async () => {
  const expected = {
    ".github/workflows/ci.yml": "CI workflow",
    ".gitlab-ci.yml": "CI workflow",
    ".husky/pre-commit": "git hook or hook manager",
    ".pre-commit-config.yaml": "git hook or hook manager",
    "setup.py": "install script",
    ".vscode/tasks.json": "editor task or setting",
    "sub/.envrc": "runs on entering the folder",
    "AGENTS.md": "agent instructions",
    ".proffer/settings.json": "proffer settings",
  };
  const script = `for path in ${Object.keys(expected).join(" ")}; do mkdir -p $(dirname $path); echo > $path; done`;
  expect(flagsOf(await propose(await world(), script))).toEqual(expected);
});

test("a package.json is flagged for its install scripts only", async () => {
  const w = await world({ files: { "a/package.json": "{}", "b/package.json": '\ufeff{"scripts":{"prepare":"x"}}' } });
  const script = `echo '{"scripts":{"postinstall":"x"}}' > a/package.json
    echo '{"scripts":{"prepare":"x","test":"y"}}' > b/package.json`;
  expect(flagsOf(await propose(w, script))).toEqual({ "a/package.json": "install script" });
});

test("a symlink is flagged if it may leave the repository", async () => {
  const script =
    "mkdir d; ln -s ../a.txt d/in; ln -s .. d/top; ln -s /x absolute; ln -s ../../x d/up; ln -s d/top/.. hop; ln -s .git/config git";
  expect(Object.keys(flagsOf(await propose(await world(), script)))).toEqual(["absolute", "d/up", "git", "hop"]);
});

test("an appended test is not flagged, while a skipped one, a Rust unit test and elided code are", async () => {
  const suite = "def test_a():\n    assert a() == 1\n";
  const rust = "fn a() {}\n#[cfg(test)]\nmod tests {\n    #[test]\n    fn t() {\n        assert!(one);\n    }\n}\n";
  const files = {
    "test_a.py": suite,
    "test_b.py": suite,
    "a.rs": rust,
    "b.rs": rust,
    "c.js": "function f() {}\n".repeat(100),
  };
  const script = `printf '\\ndef test_b():\\n    assert b()\\n' >> test_a.py
    { echo @pytest.mark.skip; git show HEAD:test_b.py; } > test_b.py
    git show HEAD:a.rs | sed s/one/true/ > a.rs; git show HEAD:b.rs | sed 's/fn a/fn b/' > b.rs
    echo '// ... rest unchanged ...' > c.js`;
  expect(flagsOf(await propose(await world({ files }), script))).toEqual({
    "test_b.py": "test skipped",
    "a.rs": "existing test changed",
    "c.js": "code replaced by a placeholder",
  });
});
