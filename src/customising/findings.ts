/** Records every customisation that was found and, for one that is not in effect, the reason. */
import { messageOf } from "../base/errors.ts";
import { byName } from "./sources.ts";

export interface Finding {
  kind: string;
  name: string;
  about: string;
  /** The file that it is in. Null if it is built in. */
  path: string | null;
  counts: boolean;
  /** Why it does not count. */
  reason: string | null;
  /** The ways in which it behaves differently than its author may expect. */
  remarks: string[];
}

export interface Found {
  name: string;
  about?: string;
  path?: string;
  remarks?: string[];
}

export const findingOf = (kind: string, { name, about = "", path, remarks = [] }: Found, reason?: string): Finding => ({
  ...{ kind, name, about, path: path ?? null },
  ...{ counts: reason === undefined, reason: reason ?? null, remarks },
});

export class Findings {
  readonly all: Finding[] = [];
  /** The problems that every run reports. The rest is shown only by `proffer customisations`. */
  readonly notices: string[] = [];

  /** Records a finding. A `reason` means that it is not in effect. */
  add(kind: string, found: Found, reason?: string): void {
    this.all.push(findingOf(kind, found, reason));
  }

  /** Records a file that is left out on purpose. The user gets no notice. */
  skip(kind: string, path: string, reason: string): void {
    this.add(kind, { name: path, path }, reason);
  }

  /** Records a file that should be in effect but cannot be read, and tells the user. */
  fail(kind: string, path: string, error: unknown): void {
    const message = messageOf(error);
    this.notices.push(`Not read: ${message}`);
    const cause = message.startsWith(path) ? message.slice(path.length).replace(/^:(\d)/, "line $1") : message;
    this.skip(kind, path, cause.replace(/^: |\.$/g, ""));
  }

  /** Runs `read` and records its failure, so that one bad file never stops a run. */
  async attempt<T>(kind: string, path: string, read: () => T | Promise<T>): Promise<T | undefined> {
    try {
      return await read();
    } catch (error) {
      this.fail(kind, path, error);
      return undefined;
    }
  }

  /** Keeps the first item of each name, and records them all. */
  firstOfEachName<T extends Found>(kind: string, items: readonly T[]): Map<string, T> {
    const firsts = byName(items);
    for (const first of firsts.values()) this.add(kind, first);
    for (const item of items) {
      const first = firsts.get(item.name);
      if (first && first.path !== item.path) this.add(kind, item, `${first.path} has the same name and comes first`);
    }
    return firsts;
  }
}
