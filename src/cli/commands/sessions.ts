import { writeFileSync } from "node:fs";
import { resolve } from "node:path";
import { setTimeout as sleep } from "node:timers/promises";
import { messageOf, ProfferError } from "../../base/errors.ts";
import { count, oneLine } from "../../base/text.ts";
import { exportSession, projectSessions } from "../../operations/sessions.ts";
import { branchTo, readRecords } from "../../sessions/reader.ts";
import type { SessionRecord } from "../../sessions/records.ts";
import { findRecord, latestRunOf, listSessions, type SessionInfo } from "../../sessions/store.ts";
import { type Passage, passagesOf } from "../../sessions/transcript.ts";
import { print, printJson, printTable, stdout } from "../../terminal/print.ts";
import { type Command, type Invocation, jsonFlag, textFlag } from "../command.ts";

const shortResultLines = 5;
const followMs = 200;

const named = ({ words: [id = ""], context }: Invocation): SessionInfo => findRecord(context().folders.data, id);

function linesOf({ kind, heading, body }: Passage, full: boolean): string[] {
  const lines = body ? body.trimEnd().split("\n") : [];
  const indented = (some: string[]): string[] => some.map((line) => `    ${line}`);
  if (kind === "call") return [`> ${heading}`, ...(full ? indented(lines.slice(1)) : [])];
  if (kind === "event" || kind === "thinking") return [`[${heading}]`, ...(full ? indented(lines) : [])];
  if (kind !== "result") return ["", `${heading}:`, ...indented(lines), ""];
  const hidden = full ? 0 : lines.length - shortResultLines;
  return indented(hidden > 0 ? [...lines.slice(0, -hidden), `… ${count(hidden, "more line")} (--full)`] : lines);
}

function asLines(records: readonly SessionRecord[], full: boolean): string[] {
  return records.flatMap(passagesOf).flatMap((passage) => linesOf(passage, full));
}

async function tail(invocation: Invocation): Promise<undefined> {
  const { flags } = invocation;
  const typed = textFlag(invocation, "lines") ?? "40";
  if (!/^\d+$/.test(typed)) throw new ProfferError("usage", "--lines must be a whole number.", "Try --lines 100.");
  const { path } = named(invocation);
  const position = { bytes: 0, lines: 0 };
  for (let limit = Number(typed); stdout.writable; limit = Number.POSITIVE_INFINITY) {
    const records = await readRecords(path, position);
    const last = <T>(items: T[]): T[] => items.slice(Math.max(0, items.length - limit));
    if (flags.json) last(records).forEach(printJson);
    else for (const line of last(asLines(records, false))) print(line);
    if (!flags.follow) return;
    await sleep(followMs);
  }
}

export const sessionCommands: Command[] = [
  {
    name: "sessions",
    aliases: ["sessions list"],
    about: "list this project's sessions, the latest first",
    flags: { "all-projects": { about: "list the sessions of every project" }, ...jsonFlag },
    more: "`proffer sessions show ID` prints one. There are also `sessions tail`, `sessions path` and `sessions export`.",
    async run({ flags, context }) {
      const loaded = context();
      const { data } = loaded.folders;
      const { project, sessions } = flags["all-projects"]
        ? { project: undefined, sessions: listSessions(data) }
        : await projectSessions(loaded);
      const sockets = await (await import("../../control/sockets.ts")).liveSockets(data);
      const listed = sessions.map((one) => {
        const socket = sockets.get(one.id) ?? null;
        return { ...one, run_id: latestRunOf(one), live: socket !== null, socket };
      });
      const rowOf = ({ id, updated, project, run_id, title, live }: (typeof listed)[number]): string[] => [
        id,
        live ? "live" : `${updated.slice(0, 16)}Z`,
        project,
        run_id ? `run ${oneLine(run_id)}` : "-",
        title,
      ];
      if (flags.json) printJson(listed);
      else if (sessions.length === 0) print(project ? `no sessions for project ${project}` : "no sessions");
      else printTable(listed.map(rowOf));
    },
  },
  {
    name: "sessions show",
    words: "ID",
    about: "print a session's transcript",
    flags: { full: { about: "include tool calls, results and thinking in full" }, ...jsonFlag },
    more: "ID is the id of a session, run or subagent, a unique prefix of such an id, or proffer://sessions/<id>.",
    async run(invocation) {
      const info = named(invocation);
      const records = await readRecords(info.path);
      if (invocation.flags.json) printJson({ ...info, records });
      else print(asLines(branchTo(records), !!invocation.flags.full).join("\n"));
    },
  },
  {
    name: "sessions tail",
    words: "ID",
    about: "print the end of a session",
    flags: {
      follow: { about: "keep printing as the session grows", short: "f" },
      lines: { about: "the number of lines to print (default: 40)", value: "N", short: "n" },
      json: { about: "print the stored records as JSON, one per line" },
    },
    run: tail,
  },
  {
    name: "sessions path",
    words: "ID",
    about: "print where a session is stored",
    run: async (invocation) => void print(named(invocation).path),
  },
  {
    name: "sessions export",
    words: "ID [FILE]",
    about: "write a session's transcript and diff as one HTML page, to FILE or to stdout",
    async run(invocation) {
      const page = await exportSession(named(invocation), invocation.context());
      const [, file = "-"] = invocation.words;
      if (file === "-") return void stdout.write(page);
      try {
        writeFileSync(resolve(invocation.cwd, file), page, { mode: 0o600 });
      } catch (cause) {
        throw new ProfferError(
          "usage",
          `Cannot write ${file}: ${messageOf(cause)}`,
          "Name a file in a folder that exists.",
        );
      }
      print(resolve(invocation.cwd, file));
    },
  },
];
