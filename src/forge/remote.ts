/** A git remote, reached as the user would reach it: with their configuration, credentials and `pre-push` hook. */
import { resolve } from "node:path";
import type { SimpleGit } from "simple-git";
import { messageOf, ProfferError } from "../base/errors.ts";
import type { Env } from "../base/programs.ts";
import { oneLine, shellWord, someOf } from "../base/text.ts";
import { sizesOf } from "../git/blobs.ts";
import type { Repository } from "../git/repository.ts";

export interface Address {
  name: string;
  /** Where a push goes. It may hold a password, so it is never shown or put on a command line. */
  url: string;
  /** The URL as it is configured, before any `insteadOf` rewrites it. */
  written: string;
  /** Whether a fetch would go elsewhere. */
  split: boolean;
}

export interface Tips {
  branches: Map<string, string>;
  tags: string[];
  defaultBranch: string | undefined;
}

export function currentBranch({ git }: Repository): Promise<string> {
  return git.text(["branch", "--show-current"]);
}

/** Finds the remote `wanted`, or else the one that `git push` would take. */
export async function findRemote(repository: Repository, wanted?: string): Promise<Address> {
  const { config, git } = repository;
  const names = [...config.keys()].flatMap((key) => /^remote\.(.+)\.url$/.exec(key)?.[1] ?? []);
  const branch = await currentBranch(repository);
  const usual = [`branch.${branch}.pushremote`, "remote.pushdefault", `branch.${branch}.remote`];
  const choices = wanted === undefined ? [...usual.map((key) => config.get(key)), "origin"] : [wanted.trim()];
  if (wanted === undefined && names.length === 1) choices.push(...names);
  const name = choices.find((choice) => choice && names.includes(choice));
  if (names.length === 0) {
    throw new ProfferError("refused", "This repository has no remote.", "Add one: git remote add origin URL");
  }
  if (!name) {
    const message = `There is no remote "${oneLine(wanted ?? "origin", 80)}".`;
    throw new ProfferError("refused", message, `Pick one with \`proffer pr --remote\`: ${someOf(names)}.`);
  }
  const url = await git.text(["remote", "get-url", "--push", "--", name]);
  const written = config.get(`remote.${name}.pushurl`) ?? config.get(`remote.${name}.url`) ?? url;
  return { name, url, written, split: url !== (await git.text(["remote", "get-url", "--", name])) };
}

/** Git sets these variables when proffer is started from a hook. */
const namesARepository =
  /^GIT_(DIR|COMMON_DIR|WORK_TREE|INDEX_FILE|PREFIX|NAMESPACE|CONFIG_PARAMETERS|\w*OBJECT_DIRECTOR\w+)$/;
const tokenHelper = '!f() { echo username=x-access-token; echo "password=$PROFFER_PUSH_TOKEN"; }; f';
const fetchOnly = [
  ...["fetch", "--refmap=", "--no-tags", "--no-prune", "--no-write-fetch-head"],
  ...["--no-auto-gc", "--recurse-submodules=no"],
];
/** GitHub says this of an app's token, an OAuth token and a personal one alike. */
const workflowRefusal = /refusing to allow .{1,40} to create or update workflow `?([^`\s]+)/;
const loginRefusal = /could not read (Username|Password)|Authentication failed/;
const pushSide = "proffer-push-side";

/** Whether git might ask a credential helper of the user's about `url`. Only one that names another host is ruled out. */
function hasHelperFor({ config }: Repository, url: URL): boolean {
  return [...config].some(([key, value]) => {
    const [isHelper, scope = ""] = /^credential\.(?:(.+)\.)?helper$/.exec(key) ?? [];
    const host = URL.canParse(scope) ? new URL(scope).hostname : "";
    return isHelper && value && (!/^[\w.-]+$/.test(host) || host === url.hostname);
  });
}

/** Settings are passed in the environment, where other users of the machine cannot read them. */
function environmentFor(repository: Repository, address: Address, env: Env, token?: string): Record<string, string> {
  const settings = address.split ? [[`remote.${pushSide}.url`, address.url]] : [];
  // Git hands a password that worked to every helper, and one of the user's would store the token.
  const lendsToken = token && /^https?:/.test(address.url) && !hasHelperFor(repository, new URL(address.url));
  if (lendsToken) settings.push([`credential.${new URL(address.url).origin}.helper`, tokenHelper]);
  const first = Number(env.GIT_CONFIG_COUNT ?? 0);
  return Object.fromEntries([
    ...Object.entries(env).filter(([name, value]) => value !== undefined && !namesARepository.test(name)),
    ...settings.flatMap(([key, value], at) => [
      [`GIT_CONFIG_KEY_${first + at}`, key],
      [`GIT_CONFIG_VALUE_${first + at}`, value],
    ]),
    ["GIT_CONFIG_COUNT", String(first + settings.length)],
    ["GIT_TERMINAL_PROMPT", "0"],
    ...(lendsToken ? [["PROFFER_PUSH_TOKEN", token]] : []),
  ]);
}

export class Remote {
  private constructor(
    private readonly repository: Repository,
    private readonly address: Address,
    private readonly client: SimpleGit,
  ) {}

  /** `token` is the password of last resort, and must be one that was issued for this remote's host. */
  static async open(
    repository: Repository,
    address: Address,
    { env, token, signal }: { env: Env; token?: string; signal?: AbortSignal },
  ): Promise<Remote> {
    const { simpleGit } = await import("simple-git");
    const whole = environmentFor(repository, address, env, token);
    const client = simpleGit({
      baseDir: repository.root,
      abort: signal,
      // The library's guards are for untrusted input. This is the user's own environment, which their hook runs in too.
      allowEnvironment: Object.keys(whole),
      allowConfig: ["*"],
      unsafe: { allowAbbreviatedOptions: true, allowUnsafeConfigEnvCount: true },
      errors: (error, { exitCode }) => error ?? (exitCode === 0 ? undefined : new Error(`git exited ${exitCode}`)),
    });
    return new Remote(repository, address, client.env(whole));
  }

  get name(): string {
    return this.address.name;
  }

  /** Returns the folder where a push looks for hooks. */
  async hooksFolder(): Promise<string> {
    const folder = await this.client.raw(["rev-parse", "--git-path", "hooks"]);
    return resolve(this.repository.root, folder.replace(/\n$/, ""));
  }

  async tips(): Promise<Tips> {
    const listing = await this.#read(["ls-remote", "--symref"], ["HEAD", "refs/heads/*", "refs/tags/*"]);
    const branches = [...listing.matchAll(/^(\w+)\trefs\/heads\/(.+)$/gm)];
    return {
      branches: new Map(branches.map(([, oid = "", name = ""]) => [name, oid])),
      tags: listing.match(/^\w+(?=\trefs\/tags\/)/gm) ?? [],
      defaultBranch: /^ref: refs\/heads\/(.+)\tHEAD$/m.exec(listing)?.[1],
    };
  }

  /** Gets the commits of those branches whose tips are not here yet. No ref of the user's moves. */
  async fetch(branches: readonly string[], tips: Tips): Promise<void> {
    const wanted = [...tips.branches].filter(([name]) => branches.includes(name));
    const oids = wanted.map(([, oid]) => oid);
    const known = await sizesOf(this.repository.git, oids);
    const missing = wanted.flatMap(([name, oid]) => (known.has(oid) ? [] : `refs/heads/${name}`));
    if (missing.length > 0) await this.#read(fetchOnly, missing);
  }

  /** Gets a commit that `ref` of the remote has, unless it is here already. */
  async fetchCommit(commit: string, ref: string): Promise<void> {
    const isHere = async (): Promise<boolean> => (await sizesOf(this.repository.git, [commit])).size > 0;
    if (await isHere()) return;
    // The forge has named the ref, and a colon or a star in it would make the fetch write refs of the user's.
    if (/^refs\/[^:*\s]+$/.test(ref)) await this.#read(fetchOnly, [ref]);
    if (await isHere()) return;
    throw new ProfferError(
      "refused",
      `${this.name} does not have ${commit} in ${oneLine(ref, 200)}.`,
      "If it was just pushed to, try again.",
    );
  }

  /** Moves the branch only if it is still at `expected`; undefined means that it must not exist. */
  async push(commit: string, branch: string, expected: string | undefined): Promise<void> {
    const ref = `refs/heads/${branch}`;
    const flags = ["--no-follow-tags", "--recurse-submodules=no", `--force-with-lease=${ref}:${expected ?? ""}`];
    await this.client.raw(["push", ...flags, "--", this.name, `${commit}:${ref}`]).catch((cause) => {
      const workflow = workflowRefusal.exec(messageOf(cause))?.[1];
      if (workflow) {
        const message = `The push to ${this.name} was refused because it changes the workflow file ${oneLine(workflow, 200)}, which this token may not do.`;
        const hint =
          "Review it and publish it yourself, or use a token with the `workflow` scope or the Workflows permission. A job's own token cannot have that.";
        throw new ProfferError("refused", message, hint, { cause });
      }
      const message = `The push to ${this.name} was refused: ${messageOf(cause).trim().slice(-2000)}`;
      const hint = loginRefusal.test(messageOf(cause))
        ? `Make \`git push ${shellWord(this.name)}\` work without a prompt, and publish the proposal with \`proffer pr\`. If you have a credential helper for this host, git uses that and is not given the token.`
        : "Fix what git names, or pick another branch with --branch.";
      throw new ProfferError("refused", message, hint, { cause });
    });
  }

  #read(command: string[], patterns: string[]): Promise<string> {
    const from = this.address.split ? pushSide : this.name;
    return this.client.raw([...command, "--", from, ...patterns]).catch((cause) => {
      const message = `Cannot read the remote ${this.name}: ${messageOf(cause).trim().slice(-2000)}`;
      const hint = `Make \`git ls-remote ${shellWord(this.name)}\` work without a prompt.`;
      throw new ProfferError("refused", message, hint, { cause });
    });
  }
}
