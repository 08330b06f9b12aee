/** Asks the sessions that are running on this machine what they are doing. */
import { withTimeout } from "../base/concurrency.ts";
import type { LiveSession } from "../operations/inbox.ts";
import { Client } from "./client.ts";
import { liveSockets } from "./sockets.ts";

/** A host that is suspended accepts a connection and never answers. */
const patienceMs = 1500;

async function describe(data: string, id: string): Promise<LiveSession> {
  const signal = withTimeout(new AbortController().signal, patienceMs);
  const status = await Client.with(data, id, (client) => client.ask("status"), signal);
  const { session_id, front_end, state, title, step, since, common_dir, questions, proposal_ref, model } = status;
  return {
    ...{ session_id, front_end, title, since, common_dir, proposal_ref, model },
    step,
    state: questions.length > 0 ? "asks" : state === "idle" ? "idle" : "busy",
  };
}

/** Undefined if the session is not live, or does not answer. */
export const liveSession = (data: string, id: string): Promise<LiveSession | undefined> =>
  describe(data, id).catch(() => undefined);

/** A session that ends meanwhile, or does not answer, is left out. The attempts of one run count once. */
export async function liveSessions(data: string): Promise<LiveSession[]> {
  const ids = [...(await liveSockets(data))].flatMap(([id, path]) => (path ? id : []));
  const found = (await Promise.all(ids.map((id) => liveSession(data, id)))).filter((one) => one !== undefined);
  return [...new Map(found.map((one) => [one.session_id, one])).values()];
}
