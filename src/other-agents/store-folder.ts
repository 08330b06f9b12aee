/** The folder that an agent gets in place of the user's. Each run starts with the user's settings as they are then. */
import { mkdirSync, readFileSync, statSync, symlinkSync, writeFileSync } from "node:fs";
import { basename, join } from "node:path";
import { attempt, bytesOf, entriesIn, namesIn, removeTree } from "../base/files.ts";
import type { Env } from "../base/programs.ts";
import type { StoreLayout } from "./catalogue.ts";

const settingsFile = /\.(jsonc?|toml|md|env)$/;

/** Removes all but the agent's conversations, so that no hook or setting of one run is left for the next. */
export function clearStore(files: string, { conversations, logIn, logInVariable }: StoreLayout): void {
  // A log-in is removed only once it has been copied back.
  const stays = (name: string): boolean => conversations.test(name) || (!logInVariable && logIn.includes(name));
  for (const name of namesIn(files)) if (!stays(name)) removeTree(join(files, name));
}

/** Removes the conversations that the agent would continue in an earlier run's worktree. `record` names that folder. */
export function forgetIfMoved(files: string, layout: StoreLayout, record: string, root: string): void {
  if (!layout.isTiedToFolder || bytesOf(record).toString() === root) return;
  for (const name of namesIn(files)) if (layout.conversations.test(name)) removeTree(join(files, name));
  writeFileSync(record, root);
}

/**
 * Settings are copied, since agents rewrite them. Each entry of the other folders is a link, through which the sandbox
 * lets no write reach the user's files.
 */
export function fillStore(files: string, layout: StoreLayout, home: string, env: Env): void {
  const folder = layout.folder(home, env);
  const isSetting = (name: string): boolean =>
    settingsFile.test(name) && !layout.logIn.includes(name) && !layout.conversations.test(name);
  const settings = [
    ...entriesIn(folder).filter((path) => isSetting(basename(path))),
    ...(layout.outside?.(home, env) ?? []),
  ];
  for (const path of settings.filter((one) => attempt(() => statSync(one).isFile())))
    writeFileSync(join(files, basename(path)), readFileSync(path), { mode: 0o600 });
  for (const name of layout.linked) {
    // Agents fill these with built-in entries of their own.
    linkEntries(join(folder, name), join(files, name), (entry) => !entry.startsWith("."));
  }
}

export function linkEntries(from: string, to: string, isWanted: (name: string) => boolean, seenAs = from): void {
  for (const name of namesIn(from).filter(isWanted)) {
    mkdirSync(to, { recursive: true });
    symlinkSync(join(seenAs, name), join(to, name));
  }
}
