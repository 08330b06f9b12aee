import { execFile } from "node:child_process";
import * as fs from "node:fs";
import { join } from "node:path";
import { promisify } from "node:util";
import { beforeEach, describe, expect, onTestFinished, test } from "vitest";
import { bash, call, done, projectRoot, world } from "../support/index.js";
import { needs, needsNamespaces, needsRoot } from "../support/machine.js";
import { launcherPath, runCommands, unprivileged } from "./settings.js";

beforeEach(needsNamespaces);

/** Runs proffer in user and mount namespaces of the test's own, which `prepare` has set up. */
function inContainer(prepare, w, args, env) {
  const script = `${prepare} && exec "$@"`;
  const options = { cwd: w.repo, env: { ...w.env, ...env } };
  const running = promisify(execFile)(
    "unshare",
    ["-Urm", "sh", "-c", script, "sh", process.execPath, w.bin, ...args],
    options,
  );
  running.child.stdin.end();
  return running.catch((failure) => failure);
}

/** As in Docker, no further user namespace can be made. */
const withoutNamespaces = (...args) => inContainer("echo 0 >/proc/sys/user/max_user_namespaces", ...args);

/** Has the world use a copy of the package in `folder`. */
function install(w, folder) {
  for (const name of ["package.json", "dist", "native-sandbox"]) {
    fs.cpSync(join(projectRoot, name), join(folder, name), { recursive: true });
  }
  w.bin = join(folder, "dist/proffer.cjs");
  return join(folder, launcherPath);
}

describe("choosing a tier", () => {
  test("doctor names the namespace tier where it works", async () => {
    const { stdout } = await (await world({ uid: unprivileged })).proffer(["workspace", "doctor", "--json"]);
    const { tier, why, gaps } = JSON.parse(stdout).sandbox;
    expect([tier, why]).toEqual(["namespace", null]);
    expect(gaps.join()).not.toContain("chmod");
  });

  test("without user namespaces a run falls back to landlock, and doctor says why and what that leaves open", async () => {
    const w = await world();
    w.gateway.script = [bash("echo two >a.txt"), done()];
    const events = (await withoutNamespaces(w, ["-p", "Do the task", "--json"])).stdout
      .trim()
      .split("\n")
      .map(JSON.parse);
    expect([events[0].sandbox, events.at(-1).status]).toEqual(["landlock", "proposal"]);
    const { sandbox } = JSON.parse((await withoutNamespaces(w, ["workspace", "doctor", "--json"])).stdout);
    expect(sandbox.why).toContain("cannot create a user namespace");
    expect(sandbox.gaps.join()).toContain("chmod");
  });

  test.each(["namespace", "landlock"])("the %s tier works where /dev/ptmx is a link, as in Docker", async (tier) => {
    needs("/usr/bin/python3");
    const w = await world();
    const prepare = `(mkdir ../dev && cd ../dev && mkdir pts shm && touch null urandom && ln -s pts/ptmx ptmx &&
      mount --bind /dev/null null && mount --bind /dev/urandom urandom &&
      mount -t devpts -o newinstance,ptmxmode=666 devpts pts && mount --rbind . /dev)`;
    w.gateway.script = [bash("test -L /dev/ptmx && /usr/bin/python3 -c 'import os; os.openpty()'"), done()];
    const { stderr } = await inContainer(prepare, w, ["-p", "Do the task"], { PROFFER_SANDBOX: tier });
    expect(w.gateway.requests.at(-1)?.result, stderr).toMatch(/^exit code 0/);
  });

  test("a tier that was asked for is never swapped for a weaker one", async () => {
    const { code, stderr } = await withoutNamespaces(await world(), ["-p", "Do it"], { PROFFER_SANDBOX: "namespace" });
    expect(code).toBe(2);
    expect(stderr).toMatch(/namespace tier was asked for[\s\S]*--no-sandbox/);
  });

  test("a launcher for another platform is built anew, and without a compiler the run is refused", async () => {
    const w = await world();
    fs.writeFileSync(install(w, join(w.dir, "package")), "\x7fELF for another machine");
    const refused = await w.run([], { env: { CC: "false" } });
    expect(refused.status).toBe(2);
    expect(refused.stdout).toMatch(/launcher cannot be built.*--no-sandbox/);
    expect((await runCommands(w, { any: "true" })).events[0].sandbox).toBe("namespace");
  });
});

describe("the self-check", () => {
  /** `body` stands in for the launcher once that has answered the probe. */
  async function withLauncher(body) {
    const w = await world();
    const launcher = install(w, join(w.dir, "package"));
    fs.renameSync(launcher, `${launcher}.real`);
    const script = `#!/bin/sh\ncase "$*" in *--abi) echo 11; exit;; esac\nwhile [ "$1" != -- ]; do shift; done\n${body}\n`;
    fs.writeFileSync(launcher, script, { mode: 0o755 });
    w.env.PROFFER_SANDBOX = "landlock";
    return w;
  }
  const script = (w) => [bash(`touch ${w.home}/ran`), done()];

  test("stops a run whose sandbox lets a write out, before any call of the model", async () => {
    const w = await withLauncher('exec "$0.real" "$@"');
    const { status, stdout } = await w.run(script(w));
    expect([status, w.exists(join(w.home, "ran"))]).toEqual([3, false]);
    expect(stdout).toContain("a write outside the worktree went through");
    expect((await w.run(script(w), { args: ["--skip-selfcheck"] })).status).toBe(0);
    expect(w.exists(join(w.home, "ran"))).toBe(true);
  });

  test("stops a run whose sandbox lets nothing be written", async () => {
    const w = await withLauncher('exec "$0.real" --landlock --write /dev/null "$@"');
    const { status, stdout } = await w.run(script(w));
    expect(status).toBe(3);
    expect(stdout).toContain("a write inside failed");
  });
});

describe("the view of the namespace tier", () => {
  test("the worktree has the checkout's path, and /tmp, /dev/shm and the process list are the run's own", async () => {
    const w = await world({ uid: unprivileged, files: { "a.txt": "one\n", ".gitignore": ".env\n" } });
    w.write({ ".env": "dummy", [join(w.dir, "beside")]: "" });
    const name = `${w.dir.split("/").pop()}-left`;
    const commands = {
      path: `test "$(pwd -P)" = ${w.repo} && echo two >${w.repo}/a.txt && ! test -e ${w.repo}/.env`,
      tmp: `touch /tmp/${name} /dev/shm/${name} && ! test -e ${w.dir}/beside`,
      processes: `! test -e /proc/${process.pid} && test "$(ls /dev/pts)" = ptmx`,
    };
    const { worked, result } = await runCommands(w, commands);
    expect(worked).toEqual(Object.keys(commands));
    expect([w.exists(`/tmp/${name}`), w.exists(`/dev/shm/${name}`), w.read("a.txt")]).toEqual([false, false, "one\n"]);
    expect(w.git("show", `${result.proposal_ref}:a.txt`)).toBe("two");
  });

  test("a program in /tmp that is on PATH stays in sight, read-only", async () => {
    const w = await world();
    w.write({
      [join(w.dir, "kit/bin/greet")]: '#!/bin/sh\ncat "$(dirname "$0")/../text"',
      [join(w.dir, "kit/text")]: "hi",
    });
    fs.chmodSync(join(w.dir, "kit/bin/greet"), 0o755);
    const env = { PATH: `${w.dir}/kit/bin:${w.env.PATH}` };
    expect((await runCommands(w, { run: "greet", write: `touch ${w.dir}/kit/x` }, { env })).worked).toEqual(["run"]);
  });

  test("a Node in /tmp keeps the files beside it in sight, even if PATH does not lead there", async () => {
    const w = await world();
    const node = join(w.dir, "kit/bin/node");
    w.write({ [join(w.dir, "kit/lib/beside")]: "" });
    fs.cpSync(process.execPath, node);
    // The copy has to run even if this Node was linked against shared libraries.
    const env = { ...w.env, LD_LIBRARY_PATH: join(process.execPath, "../../lib") };
    const args = [w.bin, "exec", "--", "ls", join(w.dir, "kit/lib")];
    expect(w.exec(node, args, { env })).toBe("beside\n");
  });

  test("history and search work in a linked worktree of a clone that borrows its objects", async () => {
    const w = await world();
    w.sh("git clone -q --shared . ../clone && git -C ../clone worktree add -q ../linked");
    const script = [bash("git show HEAD:a.txt"), call("search", "one"), done()];
    const { results } = await w.run(script, { cwd: join(w.dir, "linked") });
    expect(results).toEqual([expect.stringMatching(/^exit code 0\s+one\s*$/), expect.stringContaining("a.txt")]);
  });

  test.each([
    [
      "a relative alternate",
      "mv .git/objects ../store; mkdir -p .git/objects/info; echo ../../../store > .git/objects/info/alternates",
    ],
    ["a symlink", 'mv .git/objects ../store; ln -s "$PWD/../store" .git/objects'],
    ["a relative symlink", "mv .git/objects ../store; ln -s ../../store .git/objects"],
  ])("history works where %s leads to the objects", async (_, arrange) => {
    const w = await world();
    w.sh(arrange);
    const { worked, result } = await runCommands(w, { show: "git show HEAD:a.txt > copy" });
    expect([worked, w.git("show", `${result.proposal_ref}:copy`)]).toEqual([["show"], "one"]);
  });

  test.each([
    ["its data folder", (w) => ({ PROFFER_HOME: join(w.repo, "ignored/data") }), ["inside"]],
    // A write under HOME goes to the run's own layer.
    ["the home folder", (w) => ({ HOME: w.repo }), ["inside", "outside"]],
    ["proffer itself", (w) => void install(w, join(w.repo, "ignored/proffer")), ["inside"]],
  ])("a checkout that holds %s is not covered, and still cannot be changed", async (_, arrange, working) => {
    const w = await world({ files: { "a.txt": "one\n", ".gitignore": "ignored\n" } });
    const commands = { inside: "echo two >a.txt && git log -1", outside: `echo x >${w.repo}/a.txt` };
    const { worked, events, result } = await runCommands(w, commands, { env: arrange(w) });
    expect([worked, events[0].sandbox, result.status]).toEqual([working, "namespace", "proposal"]);
    expect(w.read("a.txt")).toBe("one\n");
  });

  // Only root can make a folder for another user.
  test("root can work on a checkout in another user's closed folder", async () => {
    needsRoot();
    const w = await world();
    w.sh(`mkdir -m 700 ../closed && git clone -q . ../closed/repo && chown ${unprivileged} ../closed`);
    const { result } = await runCommands(w, { edit: "echo two >a.txt" }, { cwd: join(w.dir, "closed/repo") });
    expect(result.status).toBe("proposal");
  });

  test("a credential file in the checkout is hidden by every path", async () => {
    const w = await world({ files: { ".gitignore": "key.json\n" } });
    w.write({ "key.json": "canary" });
    const env = { GOOGLE_APPLICATION_CREDENTIALS: w.path("key.json") };
    const commands = {
      other: "cat ~/proffer/workspace/runs/*/user/checkout/.gitignore",
      key: `grep -rs canary ${w.dir} --include=key.json`,
    };
    expect((await runCommands(w, commands, { env })).worked).toEqual(["other"]);
  });

  test.each(["/var/tmp", "/dev/shm"].flatMap((place) => ["namespace", "landlock"].map((tier) => [place, tier])))(
    "a checkout and a home in %s, with odd names, work and are safe in the %s tier",
    async (place, tier) => {
      const w = await world();
      const folder = fs.mkdtempSync(join(place, "proffer-test-"));
      onTestFinished(() => void w.sh(`chmod -R u+rwX ${folder}; rm -rf ${folder}`));
      const [repo, home] = ["my repo, v1:ü", "my home, v1"].map((name) => join(folder, name));
      w.git("clone", "-q", ".", repo);
      w.write({ [join(home, ".npm/old")]: "" });
      const env = { HOME: home, PROFFER_HOME: join(home, "data"), PROFFER_SANDBOX: tier };
      const commands = {
        inside: 'echo two >a.txt && git log -1 && touch "$npm_config_cache/new"',
        home: "touch ~/planted",
        // The namespace tier has a /dev/shm of its own, which takes this write.
        outside: `touch '${folder}/planted'; false`,
      };
      const { worked, result } = await runCommands(w, commands, { cwd: repo, env });
      expect([worked, result.status, fs.readdirSync(join(home, ".npm"))]).toEqual([
        ["inside", "home"],
        "proposal",
        ["old"],
      ]);
      expect([home, folder].filter((place) => fs.existsSync(join(place, "planted")))).toEqual([]);
    },
  );
});
