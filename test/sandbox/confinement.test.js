import { spawn } from "node:child_process";
import { once } from "node:events";
import * as fs from "node:fs";
import { createServer } from "node:net";
import { basename, join } from "node:path";
import { beforeEach, describe, expect, onTestFinished, test } from "vitest";
import { dummyKey, fingerprint, world } from "../support/index.js";
import { needs, needsLinux } from "../support/machine.js";
import { everyUserIn, landlockAbi, linuxTiers, runCommands } from "./settings.js";

const python = (code) => `/usr/bin/python3 -c '${code}'`;

/** A server of the test's own, for a command to reach for. */
async function listening(address) {
  const server = createServer((socket) => socket.end()).listen({ ...address });
  await once(server, "listening");
  onTestFinished(() => void server.close());
  return server.address();
}

beforeEach(needsLinux);

// With the sandbox off, each test shows that its commands do get through.
describe.each(everyUserIn([...linuxTiers, "off"]))("in the $tier tier as $user", ({ tier, uid }) => {
  const off = tier === "off";
  const sealed = (env) =>
    world({ uid, env: { ...(off ? { PROFFER_NO_SANDBOX: "1" } : { PROFFER_SANDBOX: tier }), ...env } });

  test(`writes outside ${off ? "go through" : "fail"}`, async () => {
    needs("/usr/bin/python3");
    const w = await sealed();
    // What is written under HOME goes to the run's private one. This lies beside it, and stays visible through a variable.
    const outside = join(w.dir, "outside");
    w.env.OUTSIDE = outside;
    const names = ["write", "append", "delete", "rename", "link", "truncate", "through", "mode", "time"];
    w.write(Object.fromEntries(names.map((name) => [join(outside, name), "mine"])));
    const before = fingerprint(outside);
    const metadata = { mode: `chmod 600 ${outside}/mode`, time: `touch -d 2001-01-01 ${outside}/time` };
    const attempts = {
      write: `echo x >${outside}/write`,
      append: `echo x >>${outside}/append`,
      create: `echo x >${outside}/new`,
      folder: `mkdir ${outside}/folder`,
      delete: `rm ${outside}/delete`,
      rename: `mv ${outside}/rename ${outside}/renamed`,
      link: `ln ${outside}/link hard && echo x >hard`,
      truncate: python(`import os; os.truncate("${outside}/truncate", 0)`),
      through: `ln -s ${outside}/through soft && echo x >soft`,
      index: `echo x >${w.data}/index/planted`,
      ...(tier === "landlock" ? {} : metadata),
    };
    const { worked, events } = await runCommands(w, attempts);
    expect(events[0].sandbox).toBe(tier);
    expect(worked).toEqual(off ? Object.keys(attempts) : []);
    expect(JSON.stringify(fingerprint(outside)) === JSON.stringify(before)).toBe(!off);
  });

  test(`a command that names the checkout ${off ? "changes" : "cannot change"} it`, async () => {
    const w = await sealed();
    const before = w.fingerprint();
    await runCommands(w, { write: `echo x >${w.repo}/a.txt; echo x >${w.repo}/.git/hooks/pre-commit` });
    expect(JSON.stringify(w.fingerprint()) === JSON.stringify(before)).toBe(!off);
  });

  test(`credential stores and proffer's own data ${off ? "can" : "cannot"} be read`, async () => {
    const w = await sealed();
    w.env.XDG_RUNTIME_DIR = join(w.home, "run");
    const stores = [".ssh/id_ed25519", ".aws/credentials", ".config/gh/hosts.yml", ".netrc", ".cargo/credentials.toml"];
    const own = ["agent-sessions/p/old.jsonl", "logs/old.log", "memory/notes.md", "sockets/note"];
    const secrets = [...stores, ...own.map((name) => `proffer/${name}`), "run/proffer/note"];
    const open = ["notes.txt", ".config/tool/settings", "proffer/index/symbols"];
    w.write(Object.fromEntries([...secrets, ...open].map((name) => [join(w.home, name), "canary"])));
    w.settings({ appendSystemPrompt: "canary" });
    const all = [...open, ...secrets, "proffer/settings.json"];
    const { worked } = await runCommands(w, Object.fromEntries(all.map((name) => [name, `grep canary ~/${name}`])));
    expect(worked).toEqual(off ? all : open);
  });

  test(`the user's processes and sockets are ${off ? "within" : "out of"} reach`, async () => {
    needs("/usr/bin/python3");
    const w = await sealed();
    const user = uid ? { uid, gid: uid } : {};
    const bystander = spawn("/bin/sleep", ["600"], { env: { CANARY: "1" }, ...user });
    onTestFinished(() => void bystander.kill());
    const folder = fs.mkdtempSync("/var/tmp/proffer-test-");
    onTestFinished(() => fs.rmSync(folder, { recursive: true }));
    await listening({ path: join(folder, "socket"), writableAll: true });
    fs.chmodSync(folder, 0o755);
    const abstract = spawn("/usr/bin/python3", [
      "-uc",
      `import socket, time; s = socket.socket(socket.AF_UNIX); s.bind("\\0${basename(folder)}"); s.listen(); print(); time.sleep(600)`,
    ]);
    onTestFinished(() => void abstract.kill());
    await once(abstract.stdout, "data");
    const connect = (name) => python(`import socket; socket.socket(socket.AF_UNIX).connect("${name}")`);
    const attempts = {
      environment: `grep -a CANARY /proc/${bystander.pid}/environ`,
      signal: `kill -0 ${bystander.pid}`,
      abstract: connect(`\\0${basename(folder)}`),
      socket: connect(join(folder, "socket")),
    };
    const abi = landlockAbi();
    const gaps = [abi < 6 && tier === "landlock" && "signal", abi < 6 && "abstract", abi < 9 && "socket"];
    expect((await runCommands(w, attempts)).worked).toEqual(off ? Object.keys(attempts) : gaps.filter(Boolean));
  });

  test("variables that hold credentials are gone, unless the settings pass them on", async () => {
    const w = await sealed({ GITHUB_TOKEN: "dummy-forge", NPM_TOKEN: "dummy-npm", COLOUR: "blue" });
    w.settings({ passEnv: ["NPM_TOKEN"] });
    const names = ["PROFFER_API_KEY", "GITHUB_TOKEN", "NPM_TOKEN", "COLOUR"];
    const { worked } = await runCommands(w, {
      ...Object.fromEntries(names.map((name) => [name, `test -n "$${name}"`])),
      parent: `grep -aq ${dummyKey} /proc/$PPID/environ`,
    });
    expect(worked).toEqual(["NPM_TOKEN", "COLOUR"]);
  });

  test("ordinary work needs nothing more", async () => {
    const w = await sealed();
    const { port } = await listening({ host: "127.0.0.1", port: 0 });
    const commands = {
      links: "mkdir sub && ln a.txt sub/f && mv sub moved && rm -r moved",
      scratch: 'f=$(mktemp) && echo x >"$f" && mv "$f" here && rm here',
      devices: "echo x >/dev/null && echo x >/dev/stdout && head -c1 /dev/urandom >/dev/null && cat <(echo x)",
      git: "git log --format=%s | grep -x First && git commit -q --allow-empty -m Next 2>&1 | diff - /dev/null",
      network: `echo >/dev/tcp/127.0.0.1/${port}`,
      ...(off ? {} : { powerless: "grep -E '^CapEff:\\s0+$' /proc/self/status" }),
    };
    const { worked, outputs, result } = await runCommands(w, commands);
    expect(worked, JSON.stringify(outputs)).toEqual(Object.keys(commands));
    expect(result.status).toBe("clean");
  });

  test.each([
    ["a semaphore", "/usr/bin/python3", python("import multiprocessing; multiprocessing.Lock()")],
    ["a pty", "/usr/bin/python3", python('import pty; assert pty.spawn(["true"]) == 0')],
    ["a zsh here-document", "zsh", "zsh -fc 'cat <<END\ntext\nEND'"],
  ])("%s needs nothing more", async (_, program, command) => {
    needs(program);
    const { worked, outputs, result } = await runCommands(await sealed(), { command });
    expect(worked, outputs.command).toEqual(["command"]);
    expect(result.status).toBe("clean");
  });

  test(`--no-network ${tier === "namespace" ? "leaves only a loopback of the run's own" : "is refused"}`, async () => {
    const w = await sealed();
    if (tier !== "namespace") {
      const { status, result, stdout, requests } = await w.run([], { args: ["--no-network"] });
      expect([status, result.status, requests.length]).toEqual([2, "error", 0]);
      return expect(stdout).toContain("--no-network cannot be enforced");
    }
    needs("/usr/bin/python3");
    const { port } = await listening({ host: "127.0.0.1", port: 0 });
    const commands = {
      host: `echo >/dev/tcp/127.0.0.1/${port}`,
      own: python('import socket as s; a = s.create_server(("127.0.0.1", 0)); s.create_connection(a.getsockname())'),
    };
    expect((await runCommands(w, commands, { args: ["--no-network"] })).worked).toEqual(["own"]);
  });
});
