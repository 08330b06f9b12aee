import { someOf } from "../../base/text.ts";
import { type GitPath, showPath } from "../../git/paths.ts";
import type { LeftOut } from "../../workspace/survey.ts";
import { namesOf } from "./opening-notes.ts";

/** What has happened to the files. The user is told at once, and the model with its next prompt. */
export class News {
  readonly #forModel: string[] = [];

  constructor(private readonly tellUser: (message: string) => void) {}

  tellModel(...notes: string[]): void {
    this.#forModel.push(...notes);
  }

  tellBoth(message: string): void {
    this.tellModel(message);
    this.tellUser(message);
  }

  /** Returns what the model has not been told yet. */
  takeForModel(): string {
    return [...new Set(this.#forModel.splice(0))].join(" ");
  }

  ofUserEdits(paths: readonly GitPath[]): void {
    if (paths.length > 0) this.tellModel(`The user has changed these files since: ${namesOf(paths)}.`);
  }

  ofBackgroundWork(paths: readonly GitPath[]): void {
    this.tellBoth(`Background commands have changed these files, which the proposal now includes: ${namesOf(paths)}.`);
  }

  ofLeftOut(of: "snapshot" | "proposal", leftOut: readonly LeftOut[]): void {
    const names = leftOut.map(({ path, reason }) => `${showPath(path)} (${reason})`);
    if (names.length > 0) this.tellUser(`Left out of the ${of}: ${someOf(names, 50)}`);
  }

  ofDenied(paths: readonly GitPath[], ref: string): void {
    if (paths.length === 0) return;
    this.tellBoth(
      `A permission rule now denies these files, so the earlier changes to them stay only in ${ref}: ${namesOf(paths)}`,
    );
  }

  ofConflicts(paths: readonly GitPath[]): void {
    if (paths.length === 0) return;
    this.tellBoth(`Earlier changes conflict with the user's later edits, which stay, in: ${namesOf(paths)}`);
  }
}
