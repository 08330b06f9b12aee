import type { Client } from "../../control/client.ts";
import type { Answers, PlacedEvent, Status } from "../../control/protocol.ts";
import type { Job } from "./shapes.ts";

export type News =
  { kind: "event"; event: PlacedEvent } | { kind: "status"; status: Status } | { kind: "jobs"; jobs: Job[] };

/** Some changes come with no event, such as a stored prompt or a steering message that waits. */
const intervalsMs = { afterEvent: 50, status: 400, jobs: 1000 };

/** Yields a host's status and jobs until it has gone. With `replay`, it also yields all events since its start. */
export async function* newsFrom(client: Client, replay: { brief: boolean } | undefined): AsyncGenerator<News> {
  // A suspended host is not sent more and more requests.
  const unanswered = new Set<unknown>();
  const post = (method: "status" | "jobs"): void => {
    if (!unanswered.has(method)) client.post(method);
    unanswered.add(method);
  };
  client.post(replay ? "attach" : "status", { since_start: true, ...replay });
  post("jobs");
  const soon = setTimeout(post, intervalsMs.afterEvent, "status");
  const timers = [soon, setInterval(post, intervalsMs.status, "status"), setInterval(post, intervalsMs.jobs, "jobs")];
  let isStatusDue = true;
  try {
    for await (const { id, params, result } of client.messages()) {
      unanswered.delete(id);
      if (id === "jobs") yield { kind: "jobs", jobs: (result as Answers["jobs"] | undefined)?.jobs ?? [] };
      else if (result) {
        isStatusDue = false;
        yield { kind: "status", status: result as Status };
      } else if (params) {
        if (!isStatusDue) soon.refresh();
        isStatusDue = true;
        yield { kind: "event", event: params as PlacedEvent };
      }
    }
  } finally {
    for (const timer of timers) clearTimeout(timer);
  }
}
