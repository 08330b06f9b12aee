/** The repositories that proffer has worked in. The page names one by its id, and never by a path. */

import { existsSync } from "node:fs";
import { join } from "node:path";
import { namesIn } from "../base/files.ts";
import { sha256 } from "../base/hash.ts";
import { oneLine } from "../base/text.ts";
import { liveSessions } from "../control/live-sessions.ts";
import { socketsIn } from "../control/sockets.ts";
import { mainCheckoutOf, openRepository, projectNameOf } from "../git/repository.ts";
import { checkoutOf, listSessions } from "../sessions/store.ts";
import { type Context, loadContext } from "../settings/context.ts";
import { HttpError } from "./http.ts";

export interface Project {
  id: string;
  name: string;
  /** The checkout in which new tasks start. */
  root: string;
  commonDir: string;
}

const trustedMs = 2000;

function projectId(commonDir: string): string {
  const hash = sha256(commonDir).slice(0, 8);
  return `${projectNameOf(commonDir)
    .slice(0, 40)
    .replace(/[^\w-]/g, "_")}-${hash}`;
}

export const isCheckout = (path: string | undefined): path is string => !!path && existsSync(join(path, ".git"));

export class Projects {
  #listed: { until: number; projects: Promise<Project[]> } | undefined;
  /** The checkout that was chosen for each repository, by its git directory. */
  readonly #roots = new Map<string, string>();

  private constructor(private readonly own: Context) {}

  /** The repository that the command was given in is a project too, with that checkout, even before its first task. */
  static async around(context: Context): Promise<Projects> {
    const projects = new Projects(context);
    const here = await openRepository(context.cwd, context.env).catch(() => undefined);
    if (here) projects.#roots.set(here.commonDir, here.root);
    return projects;
  }

  /** A repository that has been moved or removed is left out. */
  list(): Promise<Project[]> {
    if (!this.#listed || Date.now() > this.#listed.until)
      this.#listed = { until: Date.now() + trustedMs, projects: this.#read() };
    return this.#listed.projects;
  }

  async find(id: string): Promise<Project> {
    const isWanted = (project: Project): boolean => project.id === id;
    const found = this.#known().find(isWanted) ?? (await this.#read()).find(isWanted);
    if (found) return found;
    const hint = "It may have been moved or removed. The overview lists the projects.";
    throw new HttpError(404, `There is no project "${oneLine(id, 80)}".`, hint);
  }

  /** The settings are read anew, as by a command that is given in that checkout. */
  async context(id: string): Promise<Context> {
    return loadContext({}, (await this.find(id)).root, this.own.env);
  }

  #known(): Project[] {
    return [...this.#roots].flatMap(([commonDir, root]) =>
      isCheckout(root) ? { id: projectId(commonDir), name: projectNameOf(commonDir), root, commonDir } : [],
    );
  }

  async #read(): Promise<Project[]> {
    const { data } = this.own.folders;
    for (const [commonDir, root] of this.#roots) if (!isCheckout(root)) this.#roots.delete(commonDir);
    const add = (commonDir: string | null, usedCheckout?: () => string | undefined): void => {
      if (!commonDir || this.#roots.has(commonDir) || !existsSync(commonDir)) return;
      const root = mainCheckoutOf(commonDir) ?? usedCheckout?.();
      if (isCheckout(root)) this.#roots.set(commonDir, root);
    };
    const stored = listSessions(data);
    for (const session of stored) add(session.common_dir, () => checkoutOf(session));
    // A session with --no-session is known only while it runs.
    const storedSockets = new Set(stored.map(({ id }) => `${id}.sock`));
    if (namesIn(socketsIn(data)).some((name) => name.endsWith(".sock") && !storedSockets.has(name)))
      for (const { common_dir } of await liveSessions(data)) add(common_dir);
    return this.#known();
  }
}
