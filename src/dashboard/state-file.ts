import { join } from "node:path";
import type * as z from "zod";
import { ProfferError } from "../base/errors.ts";
import { bytesOf, writeAtomically } from "../base/files.ts";
import { Lock } from "../base/lock.ts";
import type { Env } from "../base/programs.ts";
import { parseJson } from "../base/text.ts";
import { dashboardFolder } from "../sandbox/hidden.ts";
import { ensurePrivateFolder } from "../settings/folders.ts";

const version = 1;
const patienceMs = 10_000;

/** A JSON file in the dashboard's folder, which is hidden from runs. Several processes may change it. */
export class StateFile<Content extends object> {
  readonly folder: string;
  readonly #path: string;

  /** `schema` has a default for every field. */
  constructor(
    data: string,
    name: string,
    private readonly schema: z.ZodType<Content>,
    private readonly env: Env,
  ) {
    this.folder = ensurePrivateFolder(dashboardFolder(data));
    this.#path = join(this.folder, name);
  }

  read(): Content {
    const text = bytesOf(this.#path).toString().trim();
    if (!text) return this.schema.parse({});
    const stored = parseJson(text) as { version?: number } | null | undefined;
    const content = stored?.version === version && this.schema.safeParse(stored).data;
    if (content) return content;
    const fault = Number(stored?.version) > version ? "was written by a newer proffer" : "is damaged";
    const hint = "Remove it to start afresh. It holds none of your work.";
    throw new ProfferError("usage", `${this.#path} ${fault}.`, hint);
  }

  /** `change` edits the content in place. Nothing is written if it throws. */
  async update<Result>(change: (content: Content) => Result): Promise<Result> {
    const lock = await Lock.take(this.folder, this.env, patienceMs);
    if (!lock) throw new ProfferError("failed", `Another process keeps ${this.folder} locked.`, "Try again.");
    try {
      const content = this.read();
      const result = change(content);
      writeAtomically(this.#path, `${JSON.stringify({ version, ...content }, null, 2)}\n`);
      return result;
    } finally {
      lock.release();
    }
  }
}
