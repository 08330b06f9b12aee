// A sealed place to run the built command: its own HOME, data folder, repository and gateway. It needs no test runner.
import { execFileSync, spawn } from "node:child_process";
import { createHash } from "node:crypto";
import * as fs from "node:fs";
import { tmpdir } from "node:os";
import { dirname, join } from "node:path";
import { startGateway } from "./gateway.js";

export const projectRoot = join(import.meta.dirname, "..", "..");
export const nobody = 65534;
export const dummyKey = "dummy-key-for-tests";

/** The package as an install has it, for a user who cannot read this checkout. */
function copyPackage(to) {
  const runtime = fs
    .readdirSync(join(projectRoot, "node_modules/@vscode"))
    .filter((name) => name.startsWith("ripgrep"));
  for (const path of [
    "package.json",
    "dist",
    "native-sandbox",
    ...runtime.map((name) => `node_modules/@vscode/${name}`),
  ]) {
    fs.cpSync(join(projectRoot, path), join(to, path), { recursive: true });
  }
  return to;
}

/** Every name, mode and byte below `folder`, but for what a run may add to a repository: objects and refs/proffer. */
export function fingerprint(folder) {
  const found = {};
  const visit = (path) => {
    const name = path.toString("latin1").slice(Buffer.byteLength(folder) + 1);
    if (/(^|\/)\.git\/(.*\/)?(objects|lfs|(logs\/)?refs\/proffer)$/.test(name)) return;
    const stats = fs.lstatSync(path);
    const content = stats.isFile()
      ? fs.readFileSync(path)
      : stats.isSymbolicLink()
        ? fs.readlinkSync(path, "buffer")
        : "";
    found[name] = `${stats.mode.toString(8)} ${createHash("sha1").update(content).digest("hex")}`;
    if (!stats.isDirectory()) return;
    for (const entry of fs.readdirSync(path, "buffer")) visit(Buffer.concat([path, Buffer.from("/"), entry]));
  };
  visit(Buffer.from(folder));
  return found;
}

/**
 * `files` are committed in `repo`; with null there is no repository yet. With `uid`, and as root, everything runs as
 * that user. `bin` is another installation's command.
 */
export async function createWorld({ files = { "a.txt": "one\n" }, env, uid, bin, gateway: gatewayOptions } = {}) {
  const dir = fs.realpathSync(fs.mkdtempSync(join(tmpdir(), "proffer-test-")));
  const [home, repo] = ["home", "repo"].map((name) => join(dir, name));
  for (const folder of [home, repo]) fs.mkdirSync(folder);
  const user = uid !== undefined && process.getuid() === 0 ? { uid, gid: uid } : {};
  const own = () => user.uid !== undefined && execFileSync("chown", ["-hR", `${uid}:${uid}`, dir]);
  const gateway = await startGateway([], gatewayOptions);
  const children = new Set();
  const world = {
    dir,
    home,
    repo,
    gateway,
    data: join(home, "proffer"),
    bin: bin ?? join(user.uid === undefined ? projectRoot : copyPackage(join(dir, "package")), "dist/proffer.cjs"),
    env: {
      PATH: process.env.PATH,
      HOME: home,
      PROFFER_HOME: join(home, "proffer"),
      PROFFER_ENDPOINT: gateway.endpoint,
      PROFFER_MODEL: "scripted",
      PROFFER_API_KEY: dummyKey,
      GIT_CONFIG_NOSYSTEM: "1",
      ...env,
    },
    path: (name) => (name.startsWith("/") ? name : join(repo, name)),
    read: (name, encoding = "utf8") => fs.readFileSync(world.path(name), encoding),
    exists: (name) => fs.existsSync(world.path(name)),
    write(contents) {
      for (const [name, content] of Object.entries(contents)) {
        fs.mkdirSync(dirname(world.path(name)), { recursive: true });
        fs.writeFileSync(world.path(name), content);
      }
      own();
    },
    settings: (values) => world.write({ [join(world.data, "settings.json")]: JSON.stringify(values) }),
    /**
     * Reaches the gateway through a `providers` entry named "vendor", which has the gateway's profile, its endpoint and a
     * dummy key. `entry` adds to that entry. This writes the user's settings, so give any others as `settings`.
     */
    useProvider(entry, settings) {
      const vendor = { profile: gateway.profile, endpoint: gateway.endpoint, apiKey: dummyKey, ...entry };
      world.settings({ ...settings, providers: { vendor, ...settings?.providers } });
      for (const name of ["PROFFER_ENDPOINT", "PROFFER_API_KEY"]) delete world.env[name];
      Object.assign(world.env, gateway.env, { PROFFER_PROVIDER: "vendor" });
      return world;
    },
    /** Runs a program as the user would, with an identity that proffer itself does not get. */
    exec(program, args, options) {
      const identity = Object.fromEntries(
        ["AUTHOR", "COMMITTER"].flatMap((role) => [
          [`GIT_${role}_NAME`, "Test"],
          [`GIT_${role}_EMAIL`, "test@example.com"],
        ]),
      );
      const env = { ...world.env, ...identity };
      return execFileSync(program, args, {
        cwd: repo,
        env,
        encoding: "utf8",
        stdio: "pipe",
        maxBuffer: 2 ** 28,
        ...user,
        ...options,
      });
    },
    git: (...args) => world.exec("git", args).trimEnd(),
    sh: (command, options) => world.exec("bash", ["-ec", command], options).trimEnd(),
    commit: (message = "Commit") => world.sh(`git add -A && git commit -q --allow-empty -m '${message}'`),
    proposals: () => world.git("for-each-ref", "--format=%(refname)", "refs/proffer/agent").split("\n").filter(Boolean),
    fingerprint: () => fingerprint(repo),

    /** Starts proffer. The child gains `output`, which grows, and `finished`. stdin is empty unless `input` is given. */
    start(args, { cwd = repo, env, input, stdin = input === undefined ? "ignore" : "pipe" } = {}) {
      const options = { cwd: world.path(cwd), env: { ...world.env, ...env }, stdio: [stdin, "pipe", "pipe"], ...user };
      const child = spawn(process.execPath, [world.bin, ...args], options);
      children.add(child);
      child.stdin?.on("error", () => {});
      if (input !== undefined) child.stdin.end(input);
      child.output = { stdout: "", stderr: "" };
      for (const name of ["stdout", "stderr"]) {
        child[name].setEncoding("utf8").on("data", (text) => {
          child.output[name] += text;
        });
      }
      child.finished = new Promise((resolve) =>
        child.on("close", (status, signal) => resolve({ status, signal, ...child.output })),
      );
      return child;
    },
    /** Gives `status`, `stdout` and `stderr`. */
    proffer: (args, options) => world.start(args, options).finished,
    /** A whole `--json` run. Also gives `events`, `result`, and the `requests` and tool `results` that the gateway saw. */
    async run(script, { args = [], task = "Do the task", command = ["-p", task], ...options } = {}) {
      gateway.script = Array.isArray(script) ? [...script] : script;
      const before = gateway.requests.length;
      const finished = await world.proffer([...command, "--json", ...args], options);
      const events = finished.stdout
        .split("\n")
        .filter(Boolean)
        .map((line) => JSON.parse(line));
      const requests = gateway.requests.slice(before);
      return { ...finished, events, result: events.at(-1), requests, results: requests.at(-1)?.results ?? [] };
    },
    async close() {
      for (const child of children) child.kill("SIGKILL");
      await Promise.all([...children].map((child) => child.finished));
      gateway.close();
      execFileSync("sh", ["-c", 'rm -rf "$0" 2>/dev/null || { sleep 1; chmod -R u+rwX "$0"; rm -rf "$0"; }', dir]);
    },
  };
  own();
  if (files) {
    world.write(files);
    world.git("init", "-q", "-b", "main");
    world.commit("First");
  }
  return world;
}

/** Waits until `check` gives something truthy, and returns that. */
export async function until(check, limitMs = 60_000) {
  for (const started = Date.now(); Date.now() - started < limitMs; ) {
    const found = await check();
    if (found) return found;
    await new Promise((resolve) => setTimeout(resolve, 20));
  }
  throw new Error(`Never came true: ${check}`);
}
