/** A repository's inbox: the sessions that are at work in it, and the proposals that wait for the user. */
import { pause, together } from "../base/concurrency.ts";
import { showPath } from "../git/paths.ts";
import { readRefs } from "../git/refs.ts";
import { openRepository, type Repository } from "../git/repository.ts";
import { type Flag, flagChanges } from "../proposal/flags.ts";
import { descriptionOf } from "../proposal/message.ts";
import { readProposal } from "../proposal/stored.ts";
import { type Listed, listProposals, type Place } from "./proposals.ts";

export interface LiveSession {
  session_id: string;
  front_end: "serve" | "headless" | "ui";
  /** `asks` means that a question waits for its answer. */
  state: "busy" | "asks" | "idle";
  title: string;
  step: string;
  /** When its present prompt started, or its last one ended. */
  since: string;
  model: string;
  common_dir: string;
  proposal_ref: string | null;
}

export interface InboxContent {
  /** The busy sessions come first, and then the idle ones. */
  sessions: LiveSession[];
  /** Those that are still to land come first, each kind with its newest first. */
  proposals: Listed[];
}

/** A proposal's message, paths and flags, without its patch. */
export interface Preview {
  /** Its message, without the subject and the trailers. */
  body: string;
  paths: string[];
  flags: Flag[];
}

export interface InboxOptions extends Place {
  /** Finds the live sessions of all repositories. Their sockets belong to the front ends, which supply this. */
  liveSessions(): Promise<LiveSession[]>;
  /** Lists the proposals. By default all are judged by the checkout at `cwd`. */
  list?(place: Place): Promise<Listed[]>;
}

const intervalMs = 1000;
/** An edit to the checkout can change a proposal's state, and no ref shows that. So states are only trusted this long. */
const trustedMs = 5000;
/** Where listing is slow, it takes at most this share of the time. */
const maxShare = 0.1;

export const isSettled = ({ state }: Listed): boolean => state === "applied" || state === "superseded";

export class Inbox {
  #repository: Repository | undefined;
  #listed: { refs: string; until: number; proposals: Listed[] } | undefined;

  constructor(private readonly options: InboxOptions) {}

  async read(): Promise<InboxContent> {
    const repository = await this.#open();
    const { commonDir } = repository;
    const [live, proposals] = await together([this.options.liveSessions(), this.#proposals(repository)]);
    const place = ({ state, session_id }: LiveSession): string => `${state === "idle" ? 1 : 0}${session_id}`;
    const sessions = live.filter(({ common_dir }) => common_dir === commonDir);
    return { sessions: sessions.sort((one, other) => place(one).localeCompare(place(other))), proposals };
  }

  /** Yields the content at once and then every second, until `signal` aborts. Nothing runs while nobody iterates. */
  async *follow(signal: AbortSignal): AsyncGenerator<InboxContent> {
    while (!signal.aborted) {
      yield await this.read();
      await pause(intervalMs, signal);
    }
  }

  async preview({ ref, run_id: runId, commit }: Listed): Promise<Preview> {
    const { git } = await this.#open();
    const { message, changes } = await readProposal(git, { ref, runId, commit });
    const body = descriptionOf(message)
      .replace(/^.*/, "")
      .replace(/^Status: \w+$/m, "")
      .trim();
    return { body, paths: changes.map(({ path }) => showPath(path)), flags: await flagChanges(git, changes) };
  }

  async #open(): Promise<Repository> {
    this.#repository ??= await openRepository(this.options.cwd, this.options.env);
    return this.#repository;
  }

  async #proposals({ git }: Repository): Promise<Listed[]> {
    const refs = [...(await readRefs(git, ["refs/proffer/"]))].join();
    const startedAt = Date.now();
    if (this.#listed?.refs === refs && startedAt < this.#listed.until) return this.#listed.proposals;
    const all = await (this.options.list ?? listProposals)(this.options);
    const proposals = [...all.filter((one) => !isSettled(one)), ...all.filter(isSettled)];
    this.#listed = { refs, proposals, until: Date.now() + Math.max(trustedMs, (Date.now() - startedAt) / maxShare) };
    return proposals;
  }
}
