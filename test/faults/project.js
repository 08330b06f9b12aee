// The user's files and the agent's edits that every sweep works on.
import { bash, call, done } from "../support/gateway.js";

const lines = (words, count = 3) => `${words}\n`.repeat(count);

const committed = {
  ".gitignore": "*.part\n",
  "edited.txt": lines("to be edited"),
  "dirty.txt": lines("committed"),
  "staged.txt": lines("committed, then staged"),
  "old/deleted.txt": lines("to be deleted"),
  "src/rewritten.txt": lines("to be rewritten"),
  "src/untouched.txt": lines("never touched"),
  "src/updated.txt": lines("first commit"),
};
const newlyCommitted = { "src/updated.txt": lines("second commit"), "lib/new.txt": lines("newly committed") };
const uncommitted = { "dirty.txt": lines("unstaged"), "staged.txt": lines("staged"), "untracked.txt": lines("mine") };

/** The checkout's files when an operation starts. */
export const userFiles = { ...committed, ...newlyCommitted, ...uncommitted };

/** Makes the checkout. `between` runs after the first commit, before the user's later work. */
export async function makeCheckout(world, between) {
  world.write(committed);
  world.git("init", "-q", "-b", "main");
  world.commit("First");
  await between?.();
  world.write(newlyCommitted);
  world.commit("Second");
  world.write(uncommitted);
  world.git("add", "staged.txt");
}

// A command writes each file under an ignored name first. So no file is ever partly written by the agent itself, and any
// other bytes in a proposal are proffer's fault. Bash's printf misses a failed write if it uses its format again.
const put = (path, words) => `printf '${`${words}\\n`.repeat(3)}' >new.part && mv new.part ${path}`;
const byCommand = (command, changes) => ({
  call: ["bash-smart", "--", `${command} && echo edit''-made`],
  changes,
  succeeded: (result) => result.includes("edit-made"),
});
const byVerb = (path, content) => ({
  call: ["write", path, content],
  changes: { [path]: content },
  succeeded: (result) => /^(Created|Overwrote|Wrote)/.test(result),
});

/** Each edit is one turn. In `changes`, null is a deleted file. */
export const edits = [
  byCommand(`${put("edited.txt", "edited")} && rm -r old`, { "edited.txt": lines("edited"), "old/deleted.txt": null }),
  byVerb("src/rewritten.txt", lines("rewritten", 1000)),
  byCommand(`mkdir -p added/deep && ${put("added/deep/file.txt", "added")}`, { "added/deep/file.txt": lines("added") }),
  byVerb("written.txt", lines("written")),
];

/** So many files that delivery keeps a pack, and apply syncs the whole file system. */
export const largeEdit = byCommand(
  "mkdir many.part && for n in {1..500}; do echo $n >many.part/$n.txt || exit; done && mv many.part many",
  Object.fromEntries(Array.from({ length: 500 }, (_, at) => [`many/${at + 1}.txt`, `${at + 1}\n`])),
);

export const nextEdit = byCommand(put("next.txt", "next"), { "next.txt": lines("next") });

export const changesOf = (some) => Object.assign({}, ...some.map(({ changes }) => changes));
export const withChanges = (files, changes) =>
  Object.fromEntries(Object.entries({ ...files, ...changes }).filter(([, content]) => content !== null));

/** Prints each file's hash. The folder `many` is left out, since a long output would be folded. */
const look = `find . \\( -name .git -o -name many -o -name '*.part' \\) -prune -o -type f -exec sha1sum {} + && echo all''-listed`;

/** The model looks at its files, makes the edits and reports. */
export const repliesFor = (some) => [bash(look), ...some.map((edit) => call(...edit.call)), done()];

/** The model settles a conflict in `edited.txt`. */
export const resolving = [bash(put("edited.txt", "settled")), done()];
