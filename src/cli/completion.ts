import { ProfferError } from "../base/errors.ts";
import { print } from "../headless/terminal.ts";
import type { Command } from "./command.ts";
import { wordsAfter } from "./misspelling.ts";
import { flagsOf, pickCommand } from "./parse.ts";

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

/** What can stand for the last of `words`, which is being typed. */
function candidates(commands: readonly Command[], words: readonly string[]): string[] {
  const [before, typed = ""] = [words.slice(0, -1), words.at(-1)];
  const names = wordsAfter(commands, before);
  const [command] = pickCommand(commands, before) ?? [];
  const flags = command && typed.startsWith("-") ? Object.keys(flagsOf(command)).map((name) => `--${name}`) : [];
  return [...new Set([...names, ...flags])].filter((word) => word.startsWith(typed));
}

export function completionCommand(commands: () => readonly Command[]): Command {
  return {
    name: "completion",
    words: "[SHELL]",
    about: "print the completion script for bash (the default) or zsh",
    more: 'Load it from your shell\'s start-up file: eval "$(proffer completion zsh)"',
    raw: true,
    async run({ words: [shell = "bash", ...words] }) {
      const lines = shell === "--for" ? candidates(commands(), words) : scripts.get(shell)?.split("\n");
      if (!lines) throw new ProfferError("usage", `There is no completion for ${shell}.`, "Name bash or zsh.");
      for (const line of lines) print(line);
    },
  };
}
