// Questions that a project's own authors wrote: the title of a change, against the files that the change touched.
// They are asked of a tree from before all of those changes, so that no answer can leak into the index.
import { execFileSync } from "node:child_process";
import { mkdirSync } from "node:fs";

const commitsBack = 400;
const maxFiles = 3;
const maxQuestions = { code: 60, documents: 25 };

const source = /\.([cm]?[jt]sx?|pyi?|go|rs|java|c|h|cc|cpp|hpp|cs|rb|php)$/;
const test = /(^|\/)(tests?|__tests__|testdata|playground|fixtures)\/|[._-](test|spec)\.\w+$|(^|\/)test[_-]/;
const bookkeeping = /(^|\/)(change(s|log)|news|history|release[-_]?notes|authors|\.mailmap)|\.lock$|-lock\.|go\.sum$/i;
/** Titles such as these say nothing about where the change is. */
const routine = /\b(bump|release|typos?|spelling|revert|merge|deps|dependenc\w+|upgrade|pre-commit|v?\d+\.\d+\.\d+)\b/i;

const git = (root, ...args) => execFileSync("git", args, { cwd: root, encoding: "utf8", maxBuffer: 2 ** 28 });

/** A merged pull request has its title in the body. A prefix such as `fix(router):` is cut, as it names the place. */
function titleOf(subject, body) {
  const title = subject.startsWith("Merge pull request") ? (body.trim().split("\n")[0] ?? "") : subject;
  return { title, text: title.replace(/^(\[.*?\] *|\S+(, \S+)*: +)+|\(?#\d+\)?/g, "").trim() };
}

/** Returns the commit to index, and the questions about it, oldest first. */
export function questionsFromHistory(root) {
  const base = git(root, "rev-list", "--first-parent", `-${commitsBack + 1}`, "HEAD")
    .trim()
    .split("\n")
    .at(-1);
  const present = new Set(git(root, "ls-tree", "-r", "-z", "--name-only", base).split("\0"));
  const flags = ["--first-parent", "-m", "--reverse", "--no-renames", "--name-only", "--format=%x01%s%x02%b%x02"];
  const questions = { code: [], documents: [] };
  const asked = new Set();
  for (const entry of git(root, "log", ...flags, `${base}..HEAD`)
    .split("\x01")
    .slice(1)) {
    const [subject, body, names] = entry.split("\x02");
    const { title, text } = titleOf(subject, body);
    const touched = names.split("\n").filter((path) => path && !test.test(path) && !bookkeeping.test(path));
    if (routine.test(title) || text.split(" ").length < 4 || asked.has(text) || touched.length > maxFiles) continue;
    const kind = touched.some((path) => source.test(path)) ? "code" : "documents";
    if (kind === "code" && !/\b(fix|bug|close[sd]\b|resolve[sd]\b)/i.test(`${subject}\n${body}`)) continue;
    const files = touched.filter((path) => present.has(path) && source.test(path) === (kind === "code"));
    if (files.length === 0 || questions[kind].length >= maxQuestions[kind]) continue;
    asked.add(text);
    questions[kind].push({ text, files });
  }
  return { base, questions };
}

export function unpack(root, commit, folder) {
  mkdirSync(folder, { recursive: true });
  const archive = execFileSync("git", ["archive", commit], { cwd: root, maxBuffer: 2 ** 30 });
  execFileSync("tar", ["-x", "-C", folder], { input: archive });
}

/** Counts the questions for which a touched file is in the first row, the first three and the first ten. */
export async function scoreHistory(questions, ask) {
  const score = { questions: questions.length, first: 0, three: 0, ten: 0, misses: [] };
  for (const { text, files } of questions) {
    const { results } = JSON.parse(await ask({ verb: "semantic-search", text }, { json: true }));
    const rank = results.slice(0, 10).findIndex(({ file }) => files.includes(file));
    if (rank < 0) score.misses.push(`${text} (${files.join(", ")})`);
    else for (const [name, rows] of Object.entries({ first: 1, three: 3, ten: 10 })) if (rank < rows) score[name]++;
  }
  return score;
}
