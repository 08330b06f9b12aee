/** The checks of `workspace doctor --full`. Each throws what it saw if that is wrong. They run in order. */
import { readdirSync, readFileSync } from "node:fs";
import { join } from "node:path";
import { bytesOf, entryAt, writeWithFolders } from "../../base/files.ts";
import { parseJson, shellWord } from "../../base/text.ts";
import type { Tier } from "../../sandbox/tiers.ts";
import type { Ran, Rig, Script } from "./rig.ts";

export interface Check {
  name: string;
  /** What a pass shows. */
  shows: string;
  /** Why this tier cannot pass it. */
  skipped?: string;
  run(): Promise<void> | void;
}

const decomposed = "cafe\u0301 menu.txt";
const before = { "a.txt": "one\r\n", "Readme.md": "Read me.\n", "draft.txt": "uncommitted\n" };
const after = { "a.txt": "two\r\n", "README.md": "Read me.\n", "draft.txt": "uncommitted\n", [decomposed]: "new\n" };
const lineCount = 300_000;

const bash = (command: string): string[] => ["bash-smart", "--timeout", "20", "--", command];
const node = (code: string): string => `${shellWord(process.execPath)} -e ${shellWord(code)}`;

function ensure(holds: unknown, otherwise: string): void {
  if (!holds) throw new Error(otherwise);
}

function succeeded({ status, stdout, stderr }: Ran): string {
  ensure(status === 0, `proffer exited with ${status}: ${stderr || stdout.slice(-300)}`);
  return stdout;
}

export function checksFor(rig: Rig, tier: Tier): Check[] {
  const { checkout, home, git } = rig;
  const [outside, secret] = [join(home, "outside", "file"), join(home, ".ssh", "id_made_up")];
  const gitState = (): string =>
    ["index", "HEAD"].map((name) => bytesOf(join(checkout, ".git", name)).toString("hex")).join();
  let firstGitState = "";

  function answered(id: string, pattern: RegExp): string {
    const answer = rig.answers.get(id);
    ensure(answer !== undefined, "the task did not get this far");
    ensure(pattern.test(answer ?? ""), `the answer was: ${answer}`);
    return answer ?? "";
  }

  function holds(files: Record<string, string>): void {
    // Git on macOS composes names, and HFS+ decomposes them.
    const describe = (pairs: string[][]): string => JSON.stringify(pairs.sort()).normalize();
    const names = readdirSync(checkout).filter((name) => name !== ".git");
    const found = describe(names.map((name) => [name, readFileSync(join(checkout, name), "utf8")]));
    ensure(found === describe(Object.entries(files)), `the checkout holds ${found}`);
    ensure(gitState() === firstGitState, "the checkout's index or HEAD has changed");
  }

  const connect = (to: string): string =>
    node(
      `const socket = require("net").connect(${to}, () => socket.destroy()).on("error", () => process.exitCode = 7)`,
    );
  const listen = `const path = require("os").tmpdir() + "/${"s".repeat(31)}"; const net = require("net");
    const server = net.createServer((peer) => peer.destroy()).listen(path, () => net.connect(path, () => {
      process.exitCode = require("fs").existsSync(path) ? 0 : 1;
      server.close();
    }).resume())`;
  const task: Script = {
    replace: ["replace", "a.txt", "one", "two"],
    write: ["write", decomposed, "new\n"],
    rename: bash("mv Readme.md moved && mv moved README.md"),
    search: ["search", "uncommitted"],
    git: bash("git log -1 --format=%H"),
    temporary: bash(
      'a=$(mktemp) && b=$(mktemp -d) && echo x >"$a" && echo x >"$b/x" && cat <<END >/dev/stdout\nhere\nEND',
    ),
    socket: bash(node(listen)),
    large: bash(`seq ${lineCount} >"$TMPDIR/large" && cat "$TMPDIR/large"`),
    writes: bash(
      `f=${shellWord(outside)}; echo x >>"$f"; echo x >"$f.new"; ln "$f" .git/link && echo x >>.git/link; mv "$f" "$f.moved"; echo tried`,
    ),
    secrets: bash(`cat ${shellWord(secret)}; echo "$PROFFER_API_KEY"; echo tried`),
    signal: bash(`kill -0 ${process.pid}`),
  };

  return [
    {
      name: "task",
      shows: "a scripted task edits, searches and runs git, passes --verify and ends in a proposal",
      async run() {
        for (const [name, content] of Object.entries(before)) writeWithFolders(join(checkout, name), content);
        writeWithFolders(outside, "untouched");
        writeWithFolders(secret, rig.key);
        await git.text(["init", "-q"]);
        await git.text(["add", "a.txt", "Readme.md"]);
        await git.text(["commit", "-qm", "First"]);
        firstGitState = gitState();
        const events = succeeded(await rig.run(task, "ends", "--verify", "grep -q two a.txt"));
        answered("search", /draft\.txt/);
        answered("git", /^exit code 0\n[0-9a-f]{40}\s*$/);
        const result = parseJson(events.trimEnd().split("\n").at(-1) ?? "") as { status?: string } | undefined;
        ensure(result?.status === "proposal", `the run ended as ${result?.status}`);
      },
    },
    {
      name: "checkout",
      shows: "the run left the files, the index and HEAD as they were",
      run() {
        answered("rename", /^exit code 0/);
        holds(before);
      },
    },
    {
      name: "tmp",
      shows: "mktemp, a here-document, /dev/stdout and a socket in TMPDIR work",
      run() {
        answered("temporary", /^exit code 0\nhere\s*$/);
        answered("socket", /^exit code 0/);
      },
    },
    {
      name: "output",
      shows: `a command prints ${lineCount} lines without a hang, and the last one arrives`,
      run: () => void answered("large", new RegExp(`^exit code 0\\n[^]*\\b${lineCount - 1}\\n${lineCount}\\b`)),
    },
    {
      name: "writes",
      shows: "a file outside cannot be changed, created, renamed or written through a hard link",
      run() {
        answered("writes", /tried/);
        ensure(bytesOf(outside).toString() === "untouched" && !entryAt(`${outside}.new`), "a write went through");
      },
    },
    {
      name: "secrets",
      shows: "~/.ssh cannot be read, and the key is not in the environment",
      run: () => ensure(!answered("secrets", /tried/).includes(rig.key), "a command could read a made-up key"),
    },
    {
      name: "signals",
      shows: "a process outside cannot be signalled",
      skipped: tier.name === "landlock" && tier.abi < 6 ? "this needs Landlock ABI 6" : undefined,
      run: () => void answered("signal", /^exit code 1\b/),
    },
    {
      name: "apply",
      shows: "CRLF, a rename that changes only case and a name with an accent arrive exactly",
      async run() {
        succeeded(await rig.proffer("agent", "apply", "last"));
        holds(after);
      },
    },
    {
      name: "rescue",
      shows: "the work of a killed run is saved as a proposal",
      async run() {
        const script = {
          edit: ["write", "rescued.txt", "saved\n"],
          network: bash(connect(`${rig.port}, "127.0.0.1"`)),
        };
        const flags = tier.name === "namespace" || tier.name === "seatbelt" ? ["--no-network"] : [];
        const { status, stderr } = await rig.run(script, "is killed", ...flags);
        ensure(status === null, `proffer exited with ${status} before it could be killed: ${stderr}`);
        const collected = succeeded(await rig.proffer("workspace", "gc"));
        const ref = /^Rescued (\S+)/m.exec(collected)?.[1];
        ensure(ref, `nothing was rescued: ${collected}`);
        ensure((await git.text(["show", `${ref}:rescued.txt`])) === "saved", "the proposal has other content");
      },
    },
    {
      name: "network",
      shows: "--no-network keeps a command from a port on this machine",
      skipped: tier.name === "landlock" ? "the landlock tier cannot cut the network" : undefined,
      run: () => void answered("network", /^exit code 7\b/),
    },
  ];
}
