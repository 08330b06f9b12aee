/** A throw-away home and repository in which the installed command runs, with a script on loopback for its model. */
import { type ChildProcess, spawn } from "node:child_process";
import { once } from "node:events";
import { mkdirSync, mkdtempSync, realpathSync } from "node:fs";
import { createServer, type IncomingMessage, type ServerResponse } from "node:http";
import type { AddressInfo } from "node:net";
import { tmpdir } from "node:os";
import { join } from "node:path";
import { json, text } from "node:stream/consumers";
import { removeTree } from "../../base/files.ts";
import { newId } from "../../base/ids.ts";
import { packageFile } from "../../base/installation.ts";
import type { Env } from "../../base/programs.ts";
import { Git } from "../../git/git.ts";
import type { TierName } from "../../sandbox/tiers.ts";

export interface Ran {
  status: number | null;
  stdout: string;
  stderr: string;
}

/** Calls of the tool, by name. */
export type Script = Record<string, string[]>;

export class Rig {
  readonly folder = realpathSync.native(mkdtempSync(join(tmpdir(), "proffer-doctor-")));
  readonly home = join(this.folder, "home");
  readonly checkout = join(this.folder, "repo");
  /** Stands for the user's key. */
  readonly key = `made-up-${newId()}`;
  readonly git: Git;
  /** What each call of a script has answered, by its name. */
  readonly answers = new Map<string, string>();
  readonly #env: Env;
  readonly #server = createServer((request, response) =>
    this.#reply(request, response).catch(() => response.destroy()),
  );
  #script: Script = {};
  #killAtEnd = false;
  #child: ChildProcess | undefined;

  /** Of the user's variables only those that find programs are used, so no credential can reach the report. */
  constructor(
    { PATH, DEVELOPER_DIR }: Env,
    readonly tier: TierName,
    private readonly signal: AbortSignal,
  ) {
    this.#env = { PATH, DEVELOPER_DIR, TMPDIR: tmpdir(), HOME: this.home, GIT_CONFIG_NOSYSTEM: "1" };
    for (const folder of [this.home, this.checkout]) mkdirSync(folder);
    this.git = Git.asUser(this.checkout, this.#env);
  }

  async listen(): Promise<void> {
    await once(this.#server.listen(0, "127.0.0.1"), "listening");
  }

  get port(): number {
    return (this.#server.address() as AddressInfo).port;
  }

  async proffer(...args: string[]): Promise<Ran> {
    this.signal.throwIfAborted();
    const env = {
      ...this.#env,
      PROFFER_SANDBOX: this.tier,
      PROFFER_ENDPOINT: `http://127.0.0.1:${this.port}/v1`,
      PROFFER_API: "openai",
      PROFFER_API_KEY: this.key,
      PROFFER_MODEL: "scripted",
    };
    const options = { cwd: this.checkout, env, signal: this.signal, killSignal: "SIGKILL" as const };
    const child = spawn(process.execPath, [packageFile("dist", "proffer.cjs"), ...args], options);
    this.#child = child;
    child.stdin.end();
    const [stdout, stderr, [status]] = await Promise.all([
      text(child.stdout),
      text(child.stderr),
      once(child, "close"),
    ]);
    return { status, stdout, stderr };
  }

  /** Runs a task that makes the calls one after another, and then either ends or is killed. */
  run(script: Script, ending: "ends" | "is killed", ...flags: string[]): Promise<Ran> {
    this.#script = script;
    this.#killAtEnd = ending === "is killed";
    return this.proffer("-p", "Check this machine", "--json", ...flags);
  }

  close(): void {
    this.#server.closeAllConnections();
    this.#server.close();
    removeTree(this.folder);
  }

  /** Answers in the Chat Completions format. */
  async #reply(request: IncomingMessage, response: ServerResponse): Promise<void> {
    if (request.method !== "POST") return void response.writeHead(404).end();
    const { messages } = (await json(request)) as { messages: Array<{ tool_call_id?: string; content: string }> };
    for (const { tool_call_id: id, content } of messages)
      if (id && !this.answers.has(id)) this.answers.set(id, content);
    const [id, args] = Object.entries(this.#script).find(([name]) => !this.answers.has(name)) ?? [];
    if (!id && this.#killAtEnd) return void this.#child?.kill("SIGKILL");
    const call = { index: 0, id, type: "function", function: { name: "proffer", arguments: JSON.stringify({ args }) } };
    const choice = id
      ? { delta: { tool_calls: [call] }, finish_reason: "tool_calls" }
      : { delta: { content: "Title: Check this machine\nStatus: done\nIt is checked." }, finish_reason: "stop" };
    response.writeHead(200, { "content-type": "text/event-stream" });
    response.end(`data: ${JSON.stringify({ choices: [{ index: 0, ...choice }] })}\n\ndata: [DONE]\n\n`);
  }
}
