// `apply --commit`, queues, and `apply --verify`.
import { expect, test } from "vitest";
import { landingWorld, numbered } from "./landing.js";

const files = { "a.txt": numbered(20), "b.txt": "b\n", "c.txt": "c\n" };
const hook = (w, name, body) =>
  w.sh(`printf '#!/bin/sh\\n%s\\n' '${body}' >.git/hooks/${name}; chmod +x .git/hooks/${name}`);
const editLine = (number, text) => `sed -i 's/^line ${number}$/${text}/' a.txt`;

test.each(["without", "with"])(
  "%s hooks, the commit is the user's, and holds nothing else of theirs",
  async (hooks) => {
    const w = await landingWorld(files);
    if (hooks === "with") hook(w, "pre-commit", "git diff --cached --name-only >.git/seen");
    w.sh(
      `echo staged >b.txt; ${editLine(1, "staged")}; git add .; echo dirty >c.txt; ${editLine(10, "dirty")}; touch own`,
    );
    const id = await w.propose(`${editLine(20, "agent")}; echo new >new.txt`, "Change the last line");
    await w.exits(0, ["apply", id, "--commit"]);
    expect(w.git("log", "-1", "--format=%an %ce%n%B")).toBe(
      `Owner owner@example.com\nChange the last line\n\nIt is done.\n\nProffer-Run: ${id}`,
    );
    expect(`${w.git("show", "HEAD:a.txt")}\n`).toBe(numbered(20, { 20: "agent" }));
    expect(`${w.git("show", ":a.txt")}\n`).toBe(numbered(20, { 1: "staged", 20: "agent" }));
    expect(w.read("a.txt")).toBe(numbered(20, { 1: "staged", 10: "dirty", 20: "agent" }));
    expect(w.git("status", "--short")).toBe("MM a.txt\nM  b.txt\n M c.txt\n?? own");
    if (hooks === "with") expect(w.read(".git/seen")).toBe("a.txt\nnew.txt\n");
    expect(await w.exits(0, ["apply", id, "--commit"])).toContain("already applied and committed");
  },
);

test("the commit is signed with the user's key, has git's line ends, and --edit opens its message", async () => {
  const w = await landingWorld({ ".gitattributes": "*.txt text eol=crlf\n", "a.txt": "one\r\n" });
  const signer = `#!/bin/sh\ncat >/dev/null; echo >&2; echo '[GNUPG:] SIG_CREATED D' >&2\nprintf -- '-----BEGIN PGP SIGNATURE-----\\n\\ndummy\\n-----END PGP SIGNATURE-----\\n'\n`;
  w.write({ ".git/signer": signer });
  w.sh('chmod +x .git/signer; git config gpg.program "$PWD/.git/signer"; git config commit.gpgsign true');
  const id = await w.propose("printf 'two\\r\\n' >>a.txt");
  await w.exits(0, ["apply", id, "--commit", "--edit"], { env: { GIT_EDITOR: "sed -i 1s/.*/Reworded/" } });
  expect(w.git("cat-file", "commit", "HEAD")).toMatch(/gpgsig -----BEGIN PGP.*\n\nReworded\n/s);
  expect([w.git("show", "HEAD:a.txt"), w.read("a.txt"), w.git("status", "--short")]).toEqual([
    "one\ntwo",
    "one\r\ntwo\r\n",
    "",
  ]);
});

test.each([
  ["a hook rejects it", (w) => hook(w, "commit-msg", "echo no ticket >&2; exit 1"), "no ticket"],
  ["the signer fails", (w) => w.sh("git config commit.gpgsign true; git config gpg.program false"), "gpg failed"],
  [
    "the user has no identity",
    (w) => w.sh("git config --unset user.email; git config user.useConfigOnly true"),
    "who commits",
  ],
  ["another git holds the index", (w) => w.sh("touch .git/index.lock"), "index.lock"],
])("if %s, nothing is applied or staged", async (_, arrange, message) => {
  const w = await landingWorld(files);
  w.sh("echo staged >c.txt; git add c.txt");
  const id = await w.propose("rm b.txt; echo new >new.txt; echo more >>a.txt");
  arrange(w);
  const before = w.state();
  const said = await w.exits(4, ["apply", id, "--commit"]);
  expect([said.includes("Nothing was applied"), said]).toEqual([true, expect.stringContaining(message)]);
  expect([w.state(), await w.states()]).toEqual([before, { [id]: "applies" }]);
  await w.exits(64, ["undo"]);
});

test.each([
  ["edits the user's uncommitted line", editLine(5, "mine"), "sed -i s/mine/ours/ a.txt"],
  ["edits an untracked file", "echo mine >own.txt", "echo more >>own.txt"],
  ["moves an untracked file", "echo mine >own.txt", "mv own.txt moved.txt"],
])("a proposal that %s is not committed", async (_, users, agents) => {
  const w = await landingWorld(files);
  w.sh(users);
  const id = await w.propose(agents);
  const before = w.fingerprint();
  expect(await w.exits(4, ["apply", id, "--commit"])).toContain("cannot be told apart from your uncommitted work");
  expect(w.fingerprint()).toEqual(before);
});

test("a hook that the proposal changes is not run", async () => {
  const w = await landingWorld({ "hooks/pre-commit": "#!/bin/sh\n" });
  w.sh("chmod +x hooks/pre-commit; git commit -qam Hook; git config core.hooksPath hooks");
  const id = await w.propose("echo 'touch .git/escaped' >>hooks/pre-commit");
  expect(await w.exits(4, ["apply", id, "--commit"])).toContain("Hooks run unconfined");
  expect(w.exists(".git/escaped")).toBe(false);
});

test("five tasks that share a changelog become five verified commits in one command, beside dirty files", async () => {
  const w = await landingWorld({ "CHANGELOG.md": "# Changes\n\n## Next\n\n- old\n", "own.txt": "own\n" });
  w.sh("echo dirty >>own.txt; echo untracked >notes");
  const ids = [];
  for (const n of [1, 2, 3, 4, 5])
    ids.push(await w.propose(`echo ${n} >f${n}; sed -i '4a- task ${n}' CHANGELOG.md`, `Task ${n}`));
  const check = 'test -f notes && test "$(ls f? | wc -l)" = "$(grep -c task CHANGELOG.md)" && touch made';
  const said = await w.exits(0, ["apply", ...ids, "--3way", "--commit", "--verify", check]);
  expect(said.match(/verified, committed as/g)).toHaveLength(5);
  expect(w.git("log", "--reverse", "--format=%s", "--shortstat", "-5").split(/\n+/)).toEqual(
    [1, 2, 3, 4, 5].flatMap((n) => [`Task ${n}`, " 2 files changed, 2 insertions(+)"]),
  );
  expect(w.git("status", "--short")).toBe(" M own.txt\n?? notes");
  await w.exits(0, ["workspace", "gc"]);
  expect(Object.values(await w.states())).toEqual(Array(5).fill("applied"));
});

test.each([[[]], [["--commit"]]])("a queue with %j stops at the first proposal that does not go", async (flags) => {
  const w = await landingWorld(files);
  const ids = [];
  for (const command of [editLine(1, "first"), editLine(9, "second"), `${editLine(1, "third")}; rm c.txt`, "rm b.txt"])
    ids.push(await w.propose(command));
  const { status, stdout } = await w.proffer(["apply", ...ids, "--3way", "--json", ...flags]);
  const { applied, stopped } = JSON.parse(stdout);
  expect([status, applied.length, stopped.untried.length]).toEqual([4, 2, 1]);
  expect(stopped).toMatchObject({
    message: expect.stringContaining(ids[2]),
    hint: expect.stringContaining("proffer resolve"),
  });
  expect([w.read("a.txt"), w.exists("b.txt"), w.exists("c.txt")]).toEqual([
    numbered(20, { 1: "first", 9: "second" }),
    true,
    true,
  ]);
  expect(w.git("rev-list", "--count", "HEAD")).toBe(flags.length > 0 ? "3" : "1");
  if (flags.length > 0) return;
  await w.exits(0, ["undo"]);
  expect(w.git("status", "--short")).toBe("");
});

test.each([
  ["files of their own", ["echo B >b.txt", "echo C >c.txt"], []],
  ["a changelog", ["echo '- one' >>CHANGELOG.md", "echo '- two' >>CHANGELOG.md"], ["--3way"]],
  ["one line in turn", ["echo B >b.txt", "echo BB >b.txt"], [], "echo B >b.txt"],
])(
  "a queue that is run again goes on after the committed proposals, which change %s",
  async (_, edits, flags, between) => {
    const w = await landingWorld({ ...files, "CHANGELOG.md": "- old\n" });
    const ids = [await w.propose(edits[0])];
    w.sh(between ?? "true");
    ids.push(await w.propose(edits[1]));
    w.git("checkout", ".");
    ids.push(await w.propose("touch last"));
    const command = ["apply", ...ids, ...flags, "--commit", "--verify", "test ! -e last || test -e fix", "--json"];
    await w.exits(6, command);
    w.sh("touch fix; git add fix; git commit -qm Fix");
    const { status, stdout, stderr } = await w.proffer(command);
    expect([status, stderr.match(/(?<=Verifying )[\w-]+/g)], stderr).toEqual([0, [ids[2]]]);
    expect(JSON.parse(stdout).applied.map(({ outcome, commit, verified }) => [outcome, commit, verified])).toEqual([
      ["already-applied", null, undefined],
      ["already-applied", null, undefined],
      ["applied", w.git("rev-parse", "HEAD"), true],
    ]);
    expect([w.git("rev-list", "--count", "HEAD"), w.git("status", "--short")]).toEqual(["5", ""]);
    const unchecked = await w.exits(0, ["apply", ...ids, ...flags, "--commit"]);
    expect(unchecked.match(/already applied and committed/g)).toHaveLength(3);
  },
);

test("a queue verifies a proposal that is applied but not committed, and stops at one whose commit was undone", async () => {
  const w = await landingWorld(files);
  const ids = [await w.propose("echo B >b.txt"), await w.propose("echo C >c.txt")];
  await w.exits(0, ["apply", ids[0]]);
  await w.exits(6, ["apply", ids[0], "--commit", "--verify", "false"]);
  await w.exits(0, ["apply", ...ids, "--commit"]);
  w.sh("echo mine >b.txt; git commit -qam Mine");
  await w.exits(4, ["apply", ...ids, "--commit"]);
});

test.each([
  ["was made of a part, and the rest applied later", [["--except", "c.txt", "--commit"], []], "true"],
  ["was amended to leave out a file", [["--commit"]], "git checkout HEAD^ c.txt; git commit -q --amend --no-edit"],
])("a queue stops at a proposal whose commit %s", async (_, applies, then) => {
  const w = await landingWorld(files);
  const ids = [await w.propose("echo B >b.txt; echo C >c.txt"), await w.propose("touch last")];
  for (const flags of applies) await w.exits(0, ["apply", ids[0], ...flags]);
  w.sh(`${then}; echo mine >>c.txt`);
  await w.exits(4, ["apply", ...ids, "--commit"]);
});

test("the hint after a failed check repeats the command exactly", async () => {
  const w = await landingWorld(files);
  const id = await w.propose("echo B >b.txt");
  const check = 'grep "a  b" b.txt';
  const said = await w.exits(6, ["apply", id, "--verify", check]);
  for (const text of [`Verifying ${id}: ${check}`, `\`${check}\` exits 1`, `--verify '${check}'`])
    expect(said).toContain(text);
});

test("--verify runs confined on today's files, and a failure writes nothing and exits 6", async () => {
  const w = await landingWorld(files);
  const id = await w.propose("echo B >b.txt");
  w.write({ "c.txt": "today\n" });
  const before = w.fingerprint();
  const said = await w.exits(6, ["apply", id, "--verify", "cat b.txt c.txt; echo planted >a.txt; exit 3"]);
  expect(said).toMatch(/exits 3.*B\ntoday.*proffer resolve/s);
  await w.exits(0, ["apply", id, "--check", "--verify", "grep B b.txt"]);
  expect([w.fingerprint(), w.proposals().length]).toEqual([before, 1]);
});

test("--3way follows renames on either side, honours merge=union, and names a binary conflict", async () => {
  const lines = (word) => numbered(20).replaceAll("line", word);
  const start = {
    "a.txt": lines("line"),
    "b.txt": lines("row"),
    list: "x\n",
    ".gitattributes": "list merge=union\n",
    image: "\0",
  };
  const w = await landingWorld(start);
  const id = await w.propose(`${editLine(2, "agent")}; mv b.txt theirs.txt; echo agent >>list`);
  const binary = await w.propose("printf '\\0agent' >image");
  w.sh("mv a.txt mine.txt; echo user >>b.txt; echo user >>list; printf '\\0user' >image");
  await w.exits(0, ["apply", id, "--3way"]);
  expect(["mine.txt", "theirs.txt", "list"].map((name) => w.read(name))).toEqual([
    ...[numbered(20, { 2: "agent" }), `${lines("row")}user\n`, "x\nuser\nagent\n"],
  ]);
  expect([w.exists("a.txt"), w.exists("b.txt")]).toEqual([false, false]);
  expect(await w.exits(4, ["apply", binary, "--3way"])).toMatch(/image .*binary file cannot be merged.*--except/s);
});

test("a rename does not count as applied when the user renamed the file otherwise, and has another of that name", async () => {
  const w = await landingWorld(files);
  const id = await w.propose("mv a.txt z.txt");
  w.sh("mv a.txt y.txt; echo unrelated >z.txt");
  expect(await w.exits(0, ["proposals"])).toContain("conflicts");
  expect(await w.exits(4, ["apply", id, "--3way"])).toContain("z.txt");
  w.sh("mv y.txt z.txt; echo more >>z.txt");
  await w.exits(0, ["apply", id, "--3way"]);
  expect(w.read("z.txt")).toBe(`${numbered(20)}more\n`);
});

test.each([
  [
    "adds the committed files again",
    "git diff --cached --name-only | xargs git add",
    "a hook added your uncommitted work",
  ],
  ["adds every change", "git add -u", "a hook added your uncommitted work"],
  ["fixes a file and rejects", "echo fixed >>new.txt; exit 1", "has those edits"],
])("a hook that %s leaves all as it was", async (_, body, message) => {
  const w = await landingWorld(files);
  w.sh(`echo staged >b.txt; git add .; echo dirty >b.txt; ${editLine(1, "private")}`);
  const id = await w.propose(`${editLine(20, "agent")}; echo new >new.txt`);
  hook(w, "pre-commit", body);
  const before = w.state();
  const said = await w.exits(4, ["apply", id, "--commit"]);
  expect([said, w.state()]).toEqual([expect.stringContaining(message), before]);
  if (body.includes("fixed")) expect(w.git("show", /git show (\w+)/.exec(said)[1])).toContain("+fixed");
});

test("what a hook formats in a file without other work is committed, and the index follows", async () => {
  const w = await landingWorld(files);
  const id = await w.propose("echo new >new.txt");
  hook(w, "pre-commit", "echo formatted >new.txt; git add new.txt");
  await w.exits(0, ["apply", id, "--commit"]);
  expect([w.git("show", "HEAD:new.txt"), w.git("status", "--short")]).toEqual(["formatted", ""]);
});

test("hunks that were taken earlier are in the commit, though the file has moved on", async () => {
  const w = await landingWorld(files);
  const id = await w.propose(`${editLine(1, "first")}; ${editLine(20, "last")}`);
  await w.exits(0, ["apply", id, "--pick"], { input: "y\nn\n" });
  w.sh(editLine(10, "mine"));
  await w.exits(0, ["apply", id, "--3way", "--commit"]);
  expect(`${w.git("show", "HEAD:a.txt")}\n`).toBe(numbered(20, { 1: "first", 20: "last" }));
});

test.each([
  ["in one queue", (one, next) => [[one, next, "--3way", "--commit"]], "B"],
  ["after the first was applied", (one, next) => [[one], [next, "--3way", "--commit"]], "B"],
  [
    "after a part was rejected",
    (one, next) => [
      [one, "--except", "b.txt"],
      [next, "--3way", "--commit"],
    ],
    "b",
  ],
])("a follow-up lands on the proposal that it carries, %s", async (_, commands, b) => {
  const w = await landingWorld(files);
  const one = await w.propose("echo one >>a.txt; echo B >b.txt; echo draft >draft.txt");
  const next = await w.propose("echo two >>a.txt; rm draft.txt; echo new >new.txt", "Go on", ["--continue"]);
  for (const args of commands(one, next)) await w.exits(0, ["apply", ...args]);
  expect([w.read("a.txt"), w.read("b.txt"), w.exists("draft.txt")]).toEqual([
    `${numbered(20)}one\ntwo\n`,
    `${b}\n`,
    false,
  ]);
  expect(w.git("status", "--short")).toBe("");
});

test("a second apply adds no changelog entry again, and still runs its check", async () => {
  const w = await landingWorld({ "CHANGELOG.md": "- old\n" });
  const id = await w.propose("echo '- new' >>CHANGELOG.md");
  await w.exits(0, ["apply", id]);
  await w.exits(6, ["apply", id, "--verify", "false"]);
  w.write({ "CHANGELOG.md": "- old\n- reworded\n" });
  await w.exits(4, ["apply", id, "--3way"]);
  expect(w.read("CHANGELOG.md")).toBe("- old\n- reworded\n");
});

test("a queue goes on where one proposal removes a folder and the next makes a file of that name", async () => {
  const w = await landingWorld({ "x/inner": "inner\n" });
  const one = await w.propose("rm -r x");
  w.sh("rm -r x");
  const next = await w.propose("echo file >x");
  w.git("checkout", ".");
  await w.exits(0, ["apply", one, next]);
  expect(w.read("x")).toBe("file\n");
});
