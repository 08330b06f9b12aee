/**
 * Notices a command that fails before a pipe, as the first of `make | tail` can. `pipefail` would show that too, but it
 * changes what a script does: `yes | head` would fail, and `&&` after it would not run.
 */
import { rmSync } from "node:fs";
import { join } from "node:path";
import { attempt, bytesOf, entryAt, writeWithFolders } from "../../base/files.ts";
import type { Env } from "../../base/programs.ts";
import { shellWord } from "../../base/text.ts";

const hasPipe = /(?<!\|)\|(?!\|)/;
/** A script that matches this checks its pipelines itself, or would notice the trap, so it is not watched. */
const handlesPipes = /PIPESTATUS|pipefail|\btrap\b|\$\{?_\b|\bset +[-+]\w*[xo]/;

export interface PipelineWatch {
  env: Env;
  /** The exit codes of the last pipeline that hid a failure, such as `2 | 0`. Call it once, at the end. */
  finish(): string | undefined;
}

/** Bash reads `BASH_ENV` before the command, so the command's own text and line numbers stay as they are. */
export function watchPipelines(command: string, outputs: string, number: number, env: Env): PipelineWatch {
  if (!hasPipe.test(command) || handlesPipes.test(command) || env.BASH_ENV) return { env, finish: () => undefined };
  const [prelude, record] = ["prelude", "codes"].map((name) => join(outputs, `${name}-${number}`)) as [string, string];
  // 141 is SIGPIPE, which ends a writer whose reader has had enough.
  const script = `unset BASH_ENV
__proffer_note() {
  if (($# > 1)) && [[ \${!#} == 0 ]]; then
    local code IFS=' '
    for code; do case $code in 0 | 141) ;; *) echo "$*" >|${shellWord(record)} ;; esac; done
  fi
} 2>/dev/null
trap '__proffer_note "\${PIPESTATUS[@]}" || :' DEBUG EXIT
`;
  writeWithFolders(prelude, script);
  return {
    env: { ...env, BASH_ENV: prelude },
    finish(): string | undefined {
      const stats = entryAt(record);
      const codes = stats?.isFile() && stats.size < 200 ? bytesOf(record).toString().trim() : "";
      for (const path of [prelude, record]) attempt(() => rmSync(path, { force: true }));
      return /^\d+( \d+)+$/.test(codes) ? codes.replaceAll(" ", " | ") : undefined;
    },
  };
}
