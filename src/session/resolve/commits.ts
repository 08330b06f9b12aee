import { oneLine } from "../../base/text.ts";
import { type Git, unlessInterrupted } from "../../git/git.ts";

const [maxCommits, maxPaths] = [10, 100];

/** Lists the latest commits in `range` that touch `paths`, each on one line, so that the model knows what a side meant. */
export async function commitsIn(git: Git, range: readonly string[], paths: readonly string[]): Promise<string> {
  const list = ["rev-list", `--max-count=${maxCommits}`, "--format=%x00%h %s%n%b%x00", ...range];
  // A shallow clone may lack the history, and the conflicts can be resolved without it.
  const listing = await git
    .with({ GIT_LITERAL_PATHSPECS: "1" })
    .text([...list, "--", ...(paths.length > maxPaths ? [] : paths)])
    .catch(unlessInterrupted);
  const commits = (listing ?? "").split("\0").filter((_, at) => at % 2 === 1);
  return commits.map((commit) => `  ${oneLine(commit.trim().replace("\n", ": "), 300)}`).join("\n");
}
