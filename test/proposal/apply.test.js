import { readdirSync, statfsSync, statSync } from "node:fs";
import { tmpdir } from "node:os";
import { describe, expect, test } from "vitest";
import { nobody, world } from "../support/index.js";
import { skipUnless } from "../support/machine.js";
import { filesOf, profferRefs, propose } from "./promises.js";

const lines = "1\n2\n3\n4\n5\n6\n7\n";
const files = { "a.txt": lines, "b.txt": "b\n", "src/c.txt": "c\n", "other.txt": "other\n" };
const change = "sed s/1/one/ a.txt > t; mv t a.txt; rm b.txt; echo agent >> src/c.txt; echo new > new.txt";
const apply = (w, ...args) => w.proffer(["agent", "apply", ...args]);

async function withProposal(script = change, options) {
  const w = await world({ files, ...options });
  return { w, ...(await propose(w, script)) };
}

async function expectRefusal(w, args, pattern) {
  const before = [w.fingerprint(), profferRefs(w)];
  const { status, stderr } = await apply(w, ...args);
  expect(stderr).toMatch(pattern);
  expect([status, w.fingerprint(), profferRefs(w)]).toEqual([4, ...before]);
}

test("a proposal is found by its ref, run id, a unique prefix or `last`", async () => {
  const { w, ref, result } = await withProposal();
  const later = await propose(w, "echo > later");
  const names = { [ref]: ref, [result.run_id]: ref, [result.run_id.slice(0, -2)]: ref, last: later.ref };
  for (const [name, found] of Object.entries(names)) expect((await apply(w, name, "--check")).stdout).toContain(found);
  expect((await apply(w, result.run_id[0])).status).toBe(2);
  for (const name of ["zzz", "main", "*", ""]) expect((await apply(w, name)).status).toBe(64);
});

test("a touched path that has moved on is named, and nothing is written", async () => {
  const { w } = await withProposal();
  const cases = [
    ["echo mine >> a.txt", /a\.txt has changed.*\n.*--3way/],
    ["chmod +x a.txt", /a\.txt has changed/],
    ["rm a.txt", /a\.txt has been deleted/],
    ["echo mine > b.txt", /b\.txt has changed/],
    ["echo mine > new.txt", /new\.txt now exists/],
    ["mkdir new.txt; echo > new.txt/x", /new\.txt is a folder that holds other files/],
    ["rm a.txt; mkfifo a.txt", /a\.txt has changed/],
    ["mv src real; ln -s real src", /src\/c\.txt lies below src, which is not a real folder/],
    ["mv a.txt real; ln -s real a.txt", /a\.txt has changed/],
  ];
  for (const [edit, pattern] of cases) {
    w.sh(`git clean -qdf; git reset -q --hard; ${edit}`);
    await expectRefusal(w, ["last"], pattern);
  }
});

test("other changes are left alone and counted, and --strict refuses them", async () => {
  const { w } = await withProposal();
  w.write({ "other.txt": "mine\n", untracked: "u\n" });
  await expectRefusal(w, ["last", "--strict"], /other\.txt, untracked/);
  expect((await apply(w, "last")).stderr).toContain("2 other changed files");
  expect([w.read("other.txt"), w.read("new.txt")]).toEqual(["mine\n", "new\n"]);
});

test("--check only answers, and applying twice changes nothing", async () => {
  const { w } = await withProposal();
  const before = w.fingerprint();
  expect([(await apply(w, "last", "--check")).status, w.fingerprint()]).toEqual([0, before]);
  await apply(w, "last");
  const { ino } = statSync(w.path("a.txt"));
  expect(await apply(w, "last")).toMatchObject({ status: 0, stdout: expect.stringContaining("already applied") });
  expect(statSync(w.path("a.txt")).ino).toBe(ino);
});

test("a private file stays private, and a hard link to it keeps the old bytes", async () => {
  const { w } = await withProposal("echo agent >> a.txt; chmod +x a.txt");
  w.sh("chmod 600 a.txt; ln a.txt ../link");
  await apply(w, "last");
  expect([statSync(w.path("a.txt")).mode & 0o777, w.read("../link")]).toEqual([0o700, lines]);
});

test("a folder that cannot be written stops all of it", async () => {
  const { w } = await withProposal(change, { uid: nobody });
  w.sh("chmod a-w src");
  await expectRefusal(w, ["last"], /Nothing was applied.*EACCES/);
});

test("after a kill at any step, running it again finishes the job", async () => {
  const { w } = await withProposal("rm -r src b.txt; echo > src; mkdir b.txt; echo > b.txt/x; echo agent >> a.txt");
  w.write({
    "../kill.cjs": `const fs = require("node:fs"); let left = Number(process.env.STEPS);
      for (const name of ["renameSync", "linkSync", "rmSync"]) {
        const real = fs[name];
        fs[name] = (path, ...rest) => {
          if (String(path).startsWith(process.cwd()) && left-- === 0) process.kill(process.pid, "SIGKILL");
          return real(path, ...rest);
        };
      }`,
  });
  await apply(w, "last");
  const whole = filesOf(w.repo);
  let steps = 0;
  for (; ; steps++) {
    w.sh("git clean -qdf; git reset -q --hard");
    const env = { NODE_OPTIONS: `--require ${w.dir}/kill.cjs`, STEPS: String(steps), TMPDIR: w.home };
    if ((await w.proffer(["agent", "apply", "last"], { env })).signal !== "SIGKILL") break;
    expect((await apply(w, "last", "--strict")).status).toBe(0);
    expect(filesOf(w.repo)).toEqual(whole);
  }
  expect(steps).toBe(12);
});

describe("no file takes its place before its bytes are on the disk", () => {
  // The journal and its folder come first. Last come the root, d, two folders for each of the two refs, and .git.
  const [journalSyncs, folderSyncs] = [2, 7];

  /** A proposal of `amount` new files. `take` applies it, and lists its syncs and renames in ../steps. */
  async function watched(amount) {
    const { w } = await withProposal(`mkdir d; for n in $(seq ${amount}); do echo $n > d/$n; done`);
    w.write({
      "../bin/sync": `#!/bin/sh\n[ ! -e ${w.dir}/fail ] && /bin/sync "$@" && echo "sync $1" >> ${w.dir}/steps`,
      "../spy.cjs": `const fs = require("node:fs"), { fsync, renameSync } = fs;
        const log = (step) => fs.appendFileSync("${w.dir}/steps", step + "\\n");
        fs.fsync = (fd, done) => fsync(fd, (error) => (log("fsync"), done(error)));
        fs.renameSync = (from, to) => (log("rename"), renameSync(from, to));`,
    });
    w.sh("chmod +x ../bin/sync");
    const env = { NODE_OPTIONS: `--require ${w.dir}/spy.cjs`, PATH: `${w.dir}/bin:${w.env.PATH}` };
    return { w, take: () => w.proffer(["agent", "apply", "last"], { env }) };
  }

  test("a few are synced one by one", async () => {
    const { w, take } = await watched(3);
    await take();
    expect(w.read("../steps")).toBe(`${"fsync\n".repeat(journalSyncs + 3)}rename\n${"fsync\n".repeat(folderSyncs)}`);
  });

  test("many on ext4 are synced at once, or not applied", async () => {
    skipUnless(statfsSync(tmpdir()).type === 0xef53, "point TMPDIR at an ext4 file system");
    const { w, take } = await watched(500);
    const before = w.fingerprint();
    w.sh("touch ../fail");
    expect([(await take()).status, w.fingerprint()]).toEqual([4, before]);
    w.sh("rm ../fail ../steps");
    await take();
    expect([w.read("../steps"), w.read("d/500")]).toEqual([
      `${"fsync\n".repeat(journalSyncs)}sync -f\nrename\n${"fsync\n".repeat(folderSyncs)}`,
      "500\n",
    ]);
  });
});

test("it needs only refs: no data folder, and any clone that fetched them", async () => {
  const w = await world({ files: { ".gitattributes": "f eol=crlf\n", f: "1\r\n" } });
  await propose(w, "printf '2\\n' >> f");
  w.sh(
    `rm -rf ${w.data}; git clone -q --no-local . ../clone; git -C ../clone fetch -q origin 'refs/proffer/agent/*:refs/proffer/agent/*'`,
  );
  const inClone = () => w.proffer(["agent", "apply", "last"], { cwd: `${w.dir}/clone` });
  expect(await inClone()).toMatchObject({ status: 4, stderr: expect.stringContaining("refs/proffer/*") });

  w.sh("git -C ../clone fetch -q origin 'refs/proffer/*:refs/proffer/*'");
  expect([(await inClone()).status, w.read("../clone/f")]).toEqual([0, "1\r\n2\n"]);
});

test("git cherry-pick -n gives the same files, and none of the uncommitted work", async () => {
  const w = await world({ files });
  w.write({ "other.txt": "dirty\n" });
  const { ref } = await propose(w, change);
  w.sh(`git checkout -q .; git cherry-pick -n ${ref}`);
  expect(w.git("status", "--porcelain")).toBe("M  a.txt\nD  b.txt\nA  new.txt\nM  src/c.txt");
  expect((await apply(w, ref)).stdout).toContain("already applied");
});

describe("--3way", () => {
  test("lands two parallel proposals to one file, and a second time changes nothing", async () => {
    const { w, ref } = await withProposal();
    await propose(w, "sed s/7/seven/ a.txt > t; mv t a.txt; chmod +x a.txt");
    await apply(w, "last");
    const before = w.fingerprint();
    await expectRefusal(w, [ref], /--3way/);
    expect([(await apply(w, ref, "--3way", "--check")).status, w.fingerprint()]).toEqual([0, before]);

    expect((await apply(w, ref, "--3way")).stdout).toMatch(/Merged.*a\.txt/);
    expect(w.sh("test -x a.txt; cat a.txt new.txt")).toBe("one\n2\n3\n4\n5\n6\nseven\nnew");
    expect((await apply(w, ref, "--3way")).stdout).toContain("already applied");
  });

  test("keeps CRLF and a missing final newline", async () => {
    const w = await world({ files: { f: "1\r\n2\r\n3\r\n4" } });
    await propose(w, "printf 'one\\r\\n2\\r\\n3\\r\\n4' > f");
    w.write({ f: "1\r\n2\r\n3\r\nfour" });
    await apply(w, "last", "--3way");
    expect(w.read("f")).toBe("one\r\n2\r\n3\r\nfour");
  });

  test("writes nothing when one file conflicts, is binary, or was deleted or added by the other side", async () => {
    const { w } = await withProposal();
    for (const edit of ["echo uno > a.txt", "printf '\\0' >> a.txt", "echo >> b.txt", "rm a.txt", "echo > new.txt"]) {
      w.sh(`git clean -qdf; git reset -q --hard; ${edit}`);
      await expectRefusal(w, ["last", "--3way"], new RegExp(`Nothing was applied: ${edit.split(" ").at(-1)}`));
    }
  });
});

describe("a commit that proffer did not make", () => {
  /** Stores a tree as given, with no check. An entry is [mode, name, text or entries]. */
  function store(w, content) {
    const entries = () =>
      content.flatMap(([mode, name, inner]) => [Buffer.from(`${mode} ${name}\0`), Buffer.from(store(w, inner), "hex")]);
    const [type, input] = typeof content === "string" ? ["blob", content] : ["tree", Buffer.concat(entries())];
    return w.exec("git", ["hash-object", "-w", "--literally", "-t", type, "--stdin"], { input }).trim();
  }
  function plant(w, entries, message = "Planted") {
    const commit = w.git(
      "commit-tree",
      "-p",
      "HEAD",
      "-m",
      message,
      store(w, [["100644", "a.txt", "changed\n"], ...entries]),
    );
    w.git("update-ref", "refs/proffer/agent/planted", commit);
  }
  const file = [["100644", "x", "planted\n"]];

  test("never writes outside the checkout, into .git or through a symlink", async () => {
    const w = await world();
    w.sh("mkdir ../outside; ln -s ../outside mine");
    const cases = [
      [[["40000", "..", [["40000", "outside", file]]]], /leads outside/],
      [[["100644", `${w.dir}/outside/x`, "x"]], /leads outside/],
      ...[".git", ".GIT", ".git.", "git~1", ".g\u200cit"].map((name) => [[["40000", name, file]], /leads into \.git/]),
      [[["40000", "sub", [["100644", ".git", "gitdir: .."]]]], /leads into \.git/],
      [
        [
          ["120000", "link", "../outside"],
          ["40000", "link", file],
        ],
        /lies below a file or symlink/,
      ],
      [[["40000", "mine", file]], /lies below mine/],
      [[["160000", "module", "x"]], /is not a file or a symlink/],
      [
        [
          ["100644", "twice", "1"],
          ["120000", "twice", "2"],
        ],
        /is listed twice/,
      ],
      [[["100644", "n".repeat(300), "x"]], /too long a name/],
      [[["100644", "tree", file]], /not a blob/i],
      [[["120000", "empty", ""]], /Nothing was applied/],
    ];
    for (const [entries, pattern] of cases) {
      plant(w, entries);
      await expectRefusal(w, ["planted", "--3way"], pattern);
    }
    expect(readdirSync(`${w.dir}/outside`)).toEqual([]);
  });

  test("is refused if its format is newer", async () => {
    const w = await world();
    plant(w, [], "Planted\n\nProffer-Format: 2");
    await expectRefusal(w, ["planted"], /newer proffer/);
  });
});
