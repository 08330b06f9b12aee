import { ProfferError } from "../base/errors.ts";
import { openRepository } from "../git/repository.ts";
import { projectSessions } from "../operations/sessions.ts";
import { allProposals } from "../proposal/refs.ts";
import { print } from "../terminal/print.ts";
import { type Command, type Flag, formerlyUnderAgent, type Invocation } from "./command.ts";
import { wordsAfter } from "./misspelling.ts";
import { flagsOf, pickCommand, takesCommand } from "./parse.ts";

const scripts = new Map([
  [
    "bash",
    `_proffer() {
  COMPREPLY=($(proffer completion --for "\${COMP_WORDS[@]:1:COMP_CWORD}"))
}
complete -o default -F _proffer proffer`,
  ],
  [
    "zsh",
    `_proffer() {
  compadd -- \${(f)"$(proffer completion --for "\${(@)words[2,CURRENT]}")"} || _files
}
compdef _proffer proffer`,
  ],
]);

/** Lists the proposals or sessions that can fill a placeholder. Returns none if they cannot be listed. */
async function namesFor(placeholder: string | undefined, { cwd, env, context }: Invocation): Promise<string[]> {
  try {
    if (placeholder === "ID") return (await projectSessions(context())).sessions.map(({ id }) => id);
    if (!placeholder?.includes("REF")) return [];
    const { git } = await openRepository(cwd, env);
    return ["last", ...(await allProposals(git)).map(({ runId }) => runId)];
  } catch {
    return [];
  }
}

/** Lists what can follow the words `before`. If the list is empty, the shell offers file names. */
async function candidates(
  commands: readonly Command[],
  before: string[],
  typed: string,
  invocation: Invocation,
): Promise<readonly string[]> {
  const following = wordsAfter(commands, before);
  // The older spellings, such as `agent apply`, are completed once begun, but not offered.
  const names =
    before.join() === "agent" && !typed ? following.filter((word) => !formerlyUnderAgent.test(word)) : following;
  // Run flags can come before `-p`.
  const [command, args = []] =
    pickCommand(commands, before) ??
    (/^-/.test(before[0] ?? typed) ? pickCommand(commands, ["-p", ...before]) : undefined) ??
    [];
  if (!command) return names;
  if (takesCommand(command) && args.includes("--")) return [];
  const flags = flagsOf(command);
  const flagAt = (at: number): Flag | undefined => (args[at]?.startsWith("--") ? flags[args[at].slice(2)] : undefined);
  const open = flagAt(args.length - 1);
  if (open?.value) return open.choices ?? namesFor(open.value, invocation);
  if (typed.startsWith("-")) return [...names, ...Object.keys(flags).map((name) => `--${name}`)];
  const slot = command.words?.split(" ")[0];
  const isFirst = args.every((word, at) => word.startsWith("-") || flagAt(at - 1)?.value) || slot?.includes("…");
  return [...names, ...(isFirst ? await namesFor(slot, invocation) : [])];
}

export function completionCommand(commands: () => readonly Command[]): Command {
  return {
    name: "completion",
    words: "[SHELL]",
    about: "print the completion script for bash (the default) or zsh",
    more: 'Add this to your shell\'s start-up file (in zsh, after compinit): eval "$(proffer completion zsh)"',
    raw: true,
    async run(invocation) {
      const [shell = "bash", ...words] = invocation.words;
      if (shell === "--for") {
        const typed = words.pop() ?? "";
        const all = new Set(await candidates(commands(), words, typed, invocation));
        for (const word of all) if (word.startsWith(typed)) print(word);
        return;
      }
      const script = scripts.get(shell);
      if (!script) throw new ProfferError("usage", `There is no completion for ${shell}.`, "Name bash or zsh.");
      print(script);
    },
  };
}
