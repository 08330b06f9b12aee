import { type Command, formerlyUnderAgent, spellingsOf } from "./command.ts";

/** Whether the two differ by at most one letter that is added, missing, wrong or swapped with the next. */
export function isWithinOneEdit(typed: string, name: string): boolean {
  let same = 0;
  while (same < name.length && typed[same] === name[same]) same++;
  const [one, other] = [typed.slice(same), name.slice(same)];
  const swapped = one.charAt(1) + one.charAt(0) + one.slice(2);
  return swapped === other || one.slice(1) === other || [one, one.slice(1)].includes(other.slice(1));
}

/** The words that can follow `words` in the name of a command. */
export function wordsAfter(commands: readonly Command[], words: readonly string[]): string[] {
  return commands.flatMap(spellingsOf).flatMap((name) => {
    const parts = name.split(" ");
    return words.every((word, at) => word === parts[at]) ? (parts[words.length] ?? []) : [];
  });
}

/** Returns the command or command group that the arguments misspell, or name without its first word. */
export function suggestCommand(commands: readonly Command[], argv: readonly string[]): string | undefined {
  // `agent gc` and `agent show last` are mistyped commands, not tasks.
  const isBare = /^agent \w+( last)?$/.test(argv.join(" ")) && !wordsAfter(commands, ["agent"]).includes(argv[1] ?? "");
  const misplaced = isBare && commands.find(({ name }) => ` ${name}`.endsWith(` ${argv[1]}`));
  if (misplaced) return misplaced.name;
  for (const omitted of [[], ["agent"], ["workspace"]]) {
    const meant = [...omitted];
    for (const typed of argv) {
      const names = wordsAfter(commands, meant);
      // Names as short as `pr` or `ls` must match exactly, since too many words are one edit away from them.
      const name =
        names.find((one) => one === typed) ?? names.find((one) => one.length > 2 && isWithinOneEdit(typed, one));
      if (!name) break;
      meant.push(name);
    }
    if (meant.length === omitted.length) continue;
    if (meant.every((word, at) => word === argv[at])) return undefined;
    const short = meant.slice(1).join(" ");
    return meant[0] === "agent" && formerlyUnderAgent.test(short) ? short : meant.join(" ");
  }
  return undefined;
}
