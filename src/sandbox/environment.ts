import { dirname, join } from "node:path";
import type { Env } from "../base/programs.ts";
import { buildServerVariables } from "./build-servers.ts";
import { holdsCredential } from "./credentials.ts";

/** Set for every process of a run. A proffer that finds it refuses to start another run. */
export const insideRunVariable = "PROFFER_RUN_ID";

/** Variables that point at the user's repository, desktop or terminal, or at files that a CI runner acts on. */
const reachesOutside =
  /^(GIT_(?!EXEC_PATH$|SSL_CA)|PROFFER_|SSH_|GPG_|DBUS_|TMUX|npm_(package|lifecycle)_|GITHUB_(ENV|OUTPUT|PATH|STATE|STEP_SUMMARY)$|(PWD|OLDPWD|INIT_CWD|npm_config_local_prefix|XDG_RUNTIME_DIR|DISPLAY|WAYLAND_DISPLAY|FORCE_COLOR|CLICOLOR_FORCE)$)/;

export interface EnvironmentOptions {
  runId: string;
  worktree: string;
  scratch: string;
  /** Replaces the user's global git config, which may name hooks, credential helpers and signing programs. */
  gitConfig: string;
  /** Variables to keep even if they would otherwise be removed. */
  passed: readonly string[];
}

/** The variables whose values are withheld. They are set to nothing, since some tools fail on a name that is not set. */
export function emptiedVariables(env: Env, passed: readonly string[]): string[] {
  return Object.keys(env).filter(
    (name) => env[name] && !passed.includes(name) && holdsCredential(name, env[name]) && !reachesOutside.test(name),
  );
}

/**
 * Builds the environment of a run's commands: the user's, without credentials, pagers, editors or prompts. It sets
 * neither `NO_COLOR` nor `TERM`, since a project's tests may read them, and colours are removed from output anyway.
 */
export function toolEnvironment(env: Env, { runId, worktree, scratch, gitConfig, passed }: EnvironmentOptions): Env {
  const emptied = emptiedVariables(env, passed);
  const kept = Object.entries(env)
    .filter(([name]) => passed.includes(name) || !reachesOutside.test(name))
    .map(([name, value]) => [name, emptied.includes(name) ? "" : value]);
  const javaOptions = kept.find(([name]) => name === "JAVA_TOOL_OPTIONS")?.[1] ?? "";
  return {
    ...Object.fromEntries(kept),
    ...buildServerVariables(Object.fromEntries(kept), scratch),
    [insideRunVariable]: runId,
    TMPDIR: scratch,
    TMP: scratch,
    TEMP: scratch,
    // zsh keeps here-documents under this prefix and ignores TMPDIR.
    TMPPREFIX: join(scratch, "zsh"),
    // Java also ignores TMPDIR.
    ...(scratch === "/tmp" ? {} : { JAVA_TOOL_OPTIONS: `${javaOptions} "-Djava.io.tmpdir=${scratch}"`.trim() }),
    // The real `.netrc` is hidden, and some tools fail if they cannot read it.
    NETRC: "/dev/null",
    PAGER: "cat",
    GIT_PAGER: "cat",
    EDITOR: "false",
    VISUAL: "false",
    GIT_EDITOR: "true",
    GIT_TERMINAL_PROMPT: "0",
    GIT_CONFIG_GLOBAL: gitConfig,
    GIT_CONFIG_NOSYSTEM: "1",
    GIT_CEILING_DIRECTORIES: dirname(worktree),
  };
}
