// The built command as a sequence uses it: through its command line, its control protocol, its UI and plain git.
import assert from "node:assert/strict";
import { readdirSync, rmSync } from "node:fs";
import { createInterface } from "node:readline";
import { calls, say } from "../../support/gateway.js";
import { createWorld, until } from "../../support/world.js";
import { changedNames, firstFiles, textOf, valuesOf } from "./files.js";

const waitMs = 60_000;
const never = { hang: true, events: () => [] };

/** Gathers files from pairs of a name and a line. */
function filesOfLines(lines) {
  const texts = {};
  for (const [name, line] of lines) texts[name] = `${texts[name] ?? ""}${line}\n`;
  return Object.fromEntries(Object.entries(texts).map(([name, text]) => [name, valuesOf(name, text)]));
}

/** One side of a patch that has whole files as context. `sign` is `-` for the old side and `+` for the new. */
function sideOf(patch, sign) {
  const linesOf = (section) => {
    const lines = section.split(/^@@.*\n/m)[1]?.split("\n") ?? [];
    const name = section.split(" ")[0];
    return lines.filter((line) => line[0] === " " || line[0] === sign).map((line) => [name, line.slice(1)]);
  };
  return filesOfLines(patch.split(/^diff --git a\//m).flatMap(linesOf));
}

export class Product {
  sessionId;
  /** The id of each of the model's runs, by its number. */
  runIds = [];
  #host;
  #lastId = 0;
  #waiting = new Map();

  /** `bin` is another installation's command. */
  static async create(bin) {
    const files = Object.fromEntries(Object.entries(firstFiles).map(([name, values]) => [name, textOf(name, values)]));
    const world = await createWorld({ files, bin, env: { PROFFER_SKIP_SELFCHECK: "1" }, gateway: { keep: false } });
    world.write({ [`${world.home}/.gitconfig`]: "[user]\nname = Owner\nemail = owner@example.com\n" });
    return Object.assign(new Product(), { world });
  }

  async command(args, status = 0) {
    const finished = await this.world.proffer(args);
    assert.equal(finished.status, status, `${args.slice(0, 2).join(" ")} exits ${finished.status}: ${finished.stderr}`);
    return finished.stdout;
  }

  #origin(fork) {
    return this.sessionId ? [fork ? "--fork" : "--resume", this.sessionId] : [];
  }

  /** Starts `agent rpc`, and returns its status. */
  async serve(args, { fork } = {}) {
    const host = this.world.start(["agent", "rpc", ...this.#origin(fork), ...args], { stdin: "pipe" });
    this.#host = host;
    createInterface(host.stdout).on("line", (line) => {
      const message = JSON.parse(line);
      this.#waiting.get(message.id)?.(message);
    });
    const status = await this.request("status");
    this.sessionId = status.session_id;
    return status;
  }

  async request(method, params = {}) {
    const id = ++this.#lastId;
    const answered = new Promise((resolve) => this.#waiting.set(id, resolve));
    const ended = this.#host.finished.then(({ stderr }) => ({ error: `The host ended: ${stderr}` }));
    const timer = setTimeout(() => this.#waiting.get(id)({ error: "No answer came." }), waitMs);
    this.#host.stdin.write(`${JSON.stringify({ jsonrpc: "2.0", id, method, params })}\n`);
    const { result, error } = await Promise.race([answered, ended]).finally(() => clearTimeout(timer));
    assert.ok(!error, `${method} fails: ${JSON.stringify(error)}`);
    return result;
  }

  async leave() {
    this.#host.stdin.end();
    const { status, stderr } = await this.#host.finished;
    assert.equal(status, 0, `leaving exits ${status}: ${stderr}`);
  }

  async kill() {
    this.#host.kill("SIGKILL");
    await this.#host.finished;
  }

  /**
   * Has the scripted model read all files, turn `from` into `to`, and then give `answer`, or hang if there is none.
   * With `subagent`, it first starts one in the background, which turns `from` into its own `files`, and it `waits` or not.
   * The object that it returns gains the first `request`, the `files` that the agent saw, and `subagentHasEdited`.
   */
  script(text, from, to, answer, subagent) {
    const editsFor = (files) =>
      changedNames(from, files).map((name) =>
        files[name] ? ["write", name, textOf(name, files[name])] : ["bash-smart", "--", `rm ${name}`],
      );
    const edits = editsFor(to);
    if (subagent) edits.unshift(["delegate", "--background", "Subtask"]);
    if (subagent?.waits) edits.push(["wait"]);
    const look = ["bash-smart", "--", `grep -r --exclude-dir=.git '' . # ${text}`];
    const seen = {};
    this.world.gateway.script = (request) => {
      if (request.said[0] === "Subtask") {
        if (request.results.length === 0) return calls(["ls"], ...editsFor(subagent.files));
        seen.subagentHasEdited = true;
        return answer ? say("Edited.") : never;
      }
      if (!seen.request) {
        seen.request = request;
        return calls(look, ...edits);
      }
      const output = request.results.at(-1 - edits.length);
      seen.files ??= filesOfLines([...output.matchAll(/^\.\/(.*?):(.*)/gm)].map((match) => match.slice(1)));
      return answer ? say(answer) : never;
    };
    return seen;
  }

  /** A whole `-p` run. Returns its result. */
  async promptOnce(text, args) {
    const { result } = await this.world.run(this.world.gateway.script, {
      task: text,
      args: [...this.#origin(), ...args],
    });
    this.sessionId = result.session_id;
    return result;
  }

  /** Resumes the session in the UI, picks a prompt in `/tree`, and leaves. */
  async rewindInUi(text, args) {
    const { keys, startTerminal } = await import("../../tui/terminal.js");
    const terminal = startTerminal(this.world, ["agent", ...this.#origin(), ...args]);
    try {
      await terminal.settles(/› Prompt|Details \d|Prompt \d+\.$/m);
      terminal.send("/tree");
      await terminal.sees("Go back to a prompt");
      terminal.send(text);
      await terminal.settles("Went back");
      terminal.type(keys.ctrl("u"), "/exit\r");
      assert.equal(await terminal.exited, 0, "leaving the UI fails");
    } finally {
      await terminal.close();
    }
  }

  /** A killed run's lock is free only once its last process has gone. */
  async collectGarbage() {
    await until(async () => !(await this.command(["workspace", "gc"])).includes("is live"));
  }

  writeCheckout(from, to) {
    for (const name of changedNames(from, to)) {
      if (to[name]) this.world.write({ [name]: textOf(name, to[name]) });
      else rmSync(this.world.path(name));
    }
  }

  checkout() {
    const names = readdirSync(this.world.repo).filter((name) => name !== ".git");
    return Object.fromEntries(names.map((name) => [name, valuesOf(name, this.world.read(name))]));
  }

  /** Each proposal by its run id: its `message`, and the files that it changes, `before` and `after`. */
  proposals() {
    const format = ["--format=%x00%S%x00%B%x00", "--patch", "--unified=99", "--no-renames"];
    const parts = this.world.git("log", "--no-walk", "--glob=refs/proffer/agent/*", ...format).split("\0");
    const found = {};
    for (let at = 1; at < parts.length; at += 3) {
      const [ref, message, patch] = parts.slice(at, at + 3);
      found[ref.split("/").at(-1)] = { message, before: sideOf(patch, "-"), after: sideOf(patch, "+") };
    }
    return found;
  }
}
