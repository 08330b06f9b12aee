/** What the commands for a running session, such as `status` and `send`, do with a connection. */
import { exitCodes, ProfferError } from "../base/errors.ts";
import { count, oneLine } from "../base/text.ts";
import { blankResult } from "../session/events.ts";
import { print, printJson, printTable, remark, stdout } from "../terminal/print.ts";
import type { Client } from "./client.ts";
import type { Finished } from "./controls.ts";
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
export async function sendAndWait(client: Client, json: boolean, prompt: object, questions: boolean): Promise<number> {
  await client.ask("attach", { questions });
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

export async function steer(client: Client, json: boolean, prompt: object): Promise<undefined> {
  const answer = await client.ask("steer", prompt);
  if (json) printJson(answer);
  else if (answer.steered)
    print(`Steering prompt ${answer.prompt_id}: the model gets it after its running tool calls.`);
  else print(`The model is not at work, so it was sent as prompt ${answer.prompt_id}.`);
}

/** Shows the session's events until the prompt that deals with the text has ended, and returns that one's exit code. */
export async function steerAndWait(client: Client, json: boolean, prompt: object, questions: boolean): Promise<number> {
  await client.ask("attach", { questions });
  const answer = await client.ask("steer", { ...prompt, wait: true }, (event) =>
    event.type === "prompt_finish" || event.type === "closed" ? undefined : show(event, json),
  );
  return (answer as unknown as Finished).exit_code;
}

export async function sync(client: Client, json: boolean): Promise<undefined> {
  const answer = await client.ask("sync");
  if (json) return void printJson(answer);
  const { changed, conflicts } = answer;
  if (changed.length + conflicts.length === 0) print("The agent already has your checkout's files.");
  for (const path of changed) if (!conflicts.includes(path)) print(`changed:  ${oneLine(path)}`);
  for (const path of conflicts) print(`conflict: ${oneLine(path)}`, "yellow");
}

export async function rewind(client: Client, json: boolean, to: string | undefined): Promise<undefined> {
  const answer = await client.ask("rewind", { to });
  if (json) return void printJson(answer);
  if (!("points" in answer)) return void showStatus(answer);
  if (answer.points.length === 0) return void print("There is no earlier prompt to go back to.");
  const rows = answer.points.map(({ id, prompt, abandoned }) => [
    id,
    abandoned ? "after" : "before",
    oneLine(prompt, 100),
  ]);
  printTable([["POINT", "GOES TO", "PROMPT"], ...rows]);
}

export async function answer(client: Client, json: boolean, question_id: number, value: string): Promise<undefined> {
  // The host takes whichever of the two fits the question.
  const word = value.trim().toLowerCase();
  const yes = word === "yes" || word === "no" ? word === "yes" : undefined;
  const reply = await client.ask("answer", { question_id, yes, value });
  if (!reply.answered) {
    const hint = `\`proffer agent status ${client.id}\` lists the open questions.`;
    throw new ProfferError("usage", `Question ${question_id} is not open.`, hint);
  }
  if (json) printJson(reply);
  else print(yes === undefined ? "Answered." : `Answered ${word}.`);
}

export async function attach(client: Client, json: boolean, params: object): Promise<undefined> {
  let closed = false;
  await client.ask("attach", params, (event) => {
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
