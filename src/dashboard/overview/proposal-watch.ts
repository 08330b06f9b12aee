import { messageOf } from "../../base/errors.ts";
import type { Env } from "../../base/programs.ts";
import { readRefs } from "../../git/refs.ts";
import { storeOf } from "../../git/repository.ts";
import { Inbox } from "../../operations/inbox.ts";
import { listInOwnCheckouts } from "../../operations/own-checkouts.ts";
import type { Listed } from "../../operations/proposals.ts";
import { lostRef } from "../../proposal/refs.ts";
import type { Project } from "../projects.ts";

/** A project with many proposals is listed for at most this share of the time. */
const maxShare = 0.25;

/** One project's proposals as they were last listed. It lists them in the background, so a slow project holds up no other. */
export class ProposalWatch {
  /** It is missing until the first listing has ended. */
  listed: { proposals: Listed[]; lostRuns: Set<string>; problem?: string } | undefined;
  readonly #inbox: Inbox;
  #running: Promise<void> | undefined;
  #last = { endedAt: 0, tookMs: 0 };

  constructor(
    private readonly project: Project,
    private readonly env: Env,
  ) {
    this.#inbox = new Inbox({ cwd: project.root, env, liveSessions: async () => [], list: listInOwnCheckouts });
  }

  /** Lists them again, unless that was done within `trustedMs`. It never rejects. */
  async refresh(trustedMs: number): Promise<void> {
    const { endedAt, tookMs } = this.#last;
    if (Date.now() - endedAt >= Math.max(trustedMs, tookMs / maxShare)) this.#running ??= this.#list();
    await this.#running;
  }

  async #list(): Promise<void> {
    const startedAt = Date.now();
    try {
      const prefix = lostRef("");
      const git = storeOf(this.project.commonDir, this.env);
      const [{ proposals }, lost] = await Promise.all([this.#inbox.read(), readRefs(git, [prefix])]);
      this.listed = { proposals, lostRuns: new Set([...lost.keys()].map((ref) => ref.slice(prefix.length))) };
    } catch (error) {
      this.listed = { proposals: [], lostRuns: new Set(), problem: messageOf(error) };
    }
    this.#last = { endedAt: Date.now(), tookMs: Date.now() - startedAt };
    this.#running = undefined;
  }
}
