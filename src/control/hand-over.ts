/** Gets a session from the process that the dashboard started for it, so that this process can open it. */
import { withTimeout } from "../base/concurrency.ts";
import { sessionInUse } from "../sessions/writer.ts";
import { Client } from "./client.ts";
import type { Obstacle } from "./protocol.ts";

/** A host that is suspended accepts a connection and never answers. */
const patienceMs = 10_000;

const explanations: Record<Obstacle, (quit: string) => string> = {
  served: (quit) =>
    `It was started with \`proffer agent serve\`. Send your prompt there, or save its work and end it with ${quit}.`,
  busy: (quit) => `It is still at work in the dashboard. Wait for that, or stop it and save its work with ${quit}.`,
  question: (quit) =>
    `It waits for your answer in the dashboard. Answer there, or stop it and save its work with ${quit}.`,
  jobs: (quit) => `A background command is still running. Stop it in the dashboard, or end the session with ${quit}.`,
  changes: (quit) =>
    `Its worktree has changes that are in no proposal yet. A message in the dashboard saves them, and ${quit} keeps them as a separate proposal.`,
  unsaved: (quit) => `It could not save its last changes. ${quit} ends it and names the worktree that has them.`,
};

async function obstacleAt(data: string, id: string, signal: AbortSignal): Promise<Obstacle | null> {
  const status = await Client.with(data, id, (client) => client.ask("status"), withTimeout(signal, patienceMs));
  if (status.front_end !== "serve") return null;
  // This has no time limit, because the answer comes only once the session is closed.
  return (await Client.with(data, id, (client) => client.ask("hand_over"), signal)).obstacle;
}

/**
 * Throws if the session's host says why it keeps the session. A host that cannot be asked, such as a terminal UI or one
 * of an earlier release, may still have it afterwards. Only the session's lock tells.
 */
export async function askToHandOver(data: string, id: string, signal = new AbortController().signal): Promise<void> {
  const obstacle = await obstacleAt(data, id, signal).catch(() => null);
  if (obstacle) throw sessionInUse(id, explanations[obstacle](`\`proffer agent quit ${id}\``));
}
