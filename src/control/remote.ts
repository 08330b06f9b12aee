/** What `status`, `send`, `attach`, `interrupt` and `quit` do with a connection. */
import { exitCodes } from "../base/errors.ts";
import { count } from "../base/text.ts";
import { blankResult } from "../session/events.ts";
import { print, printJson, remark, stdout } from "../terminal/print.ts";
import type { Client } from "./client.ts";
import type { HostEvent } from "./protocol.ts";
import { exitCodeOf, showEnd, showStatus, showWithResults } from "./report.ts";

export { Client } from "./client.ts";

/** Prints an event. It waits for a slow reader, so that unread events do not pile up in this process. */
async function show(event: HostEvent, json: boolean): Promise<void> {
  (json ? printJson : showWithResults)(event);
  if (stdout.writableNeedDrain) await new Promise((flushed) => stdout.write("", flushed));
}

export async function status(client: Client, json: boolean): Promise<undefined> {
  (json ? printJson : showStatus)(await client.ask("status"));
}

export async function send(client: Client, json: boolean, prompt: object): Promise<undefined> {
  const sent = await client.ask("send", prompt);
  if (json) printJson(sent);
  else
    print(`Prompt ${sent.prompt_id} ${sent.ahead ? `is queued behind ${count(sent.ahead, "other")}` : "has started"}.`);
}

/** Shows that prompt's events and no others. Its result comes last and gives the exit code. */
export async function sendAndWait(client: Client, json: boolean, prompt: object): Promise<number> {
  await client.ask("attach");
  const early: HostEvent[] = [];
  const { prompt_id, ahead } = await client.ask("send", prompt, (event) => early.push(event));
  if (ahead > 0) remark(`Prompt ${prompt_id} is queued behind ${count(ahead, "other")}.`);
  for (const events of [early, client.events()]) {
    for await (const event of events) {
      if (event.type === "closed" || event.prompt_id !== prompt_id) continue;
      await show(event, json);
      if (event.type === "result") return event.exit_code;
      if (event.type === "prompt_finish") return exitCodes.failed;
      if (event.type !== "prompt_dropped") continue;
      if (json) printJson({ ...blankResult(exitCodes.cancelled), session_id: client.id, prompt_id });
      return exitCodes.cancelled;
    }
  }
  return exitCodes.failed;
}

export async function attach(client: Client, json: boolean, sinceStart: boolean): Promise<undefined> {
  let closed = false;
  await client.ask("attach", { since_start: sinceStart }, (event) => {
    closed = event.type === "closed";
    return show(event, json);
  });
  for await (const event of closed ? [] : client.events()) {
    await show(event, json);
    if (!stdout.writable) return;
  }
}

export async function interrupt(client: Client, json: boolean, clear: boolean): Promise<undefined> {
  const answer = await client.ask("interrupt", { clear });
  if (json) return void printJson(answer);
  print(answer.interrupted === null ? "No prompt is running." : `Interrupted prompt ${answer.interrupted}.`);
  if (answer.dropped.length > 0) print(`Dropped ${count(answer.dropped.length, "queued prompt")}.`);
}

export async function quit(client: Client, json: boolean): Promise<number> {
  const status = await client.ask("quit");
  (json ? printJson : showEnd)(status);
  return exitCodeOf(status);
}
