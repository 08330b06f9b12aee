import { toProfferError } from "../../base/errors.ts";
import { errorEvent } from "../../session/events.ts";
import { print, printJson, printNote } from "../../terminal/print.ts";
import { publishedLine } from "../../terminal/report.ts";
import { type Command, jsonFlag, textFlag } from "../command.ts";

export const prCommand: Command = {
  name: "pr",
  words: "REF",
  about: "push a proposal as a branch, and open or update its pull request",
  flags: {
    remote: { about: "push to this remote (default: the one that `git push` would use)", value: "R" },
    target: { about: "the branch to merge into (default: the one that the work started from)", value: "BRANCH" },
    branch: {
      about: "the branch to push (default: the session's branch, or proffer/<title-slug>-<id>)",
      value: "NAME",
    },
    draft: { about: "make it a draft, even if the proposal is done and verified" },
    "push-only": { about: "push the branch without opening or updating a pull request" },
    "push-history": { about: "also publish your own commits that are not on the remote yet" },
    ...jsonFlag,
  },
  more: `Uncommitted files are never published. The token is GITHUB_TOKEN, GH_TOKEN or GITLAB_TOKEN.
For a server of your own, set GITHUB_API_URL=https://HOST/api/v3 or CI_API_V4_URL=https://HOST/api/v4.`,
  async run(invocation) {
    const { words, flags, cwd, env } = invocation;
    const { publishProposal } = await import("../../operations/publish.ts");
    const [remote, target, branch] = ["remote", "target", "branch"].map((name) => textFlag(invocation, name)?.trim());
    const published = await publishProposal({
      ...{ ref: words[0] ?? "", cwd, env, remote, target, branch },
      ...{ draft: !!flags.draft, pushOnly: !!flags["push-only"], pushHistory: !!flags["push-history"] },
      notify: printNote,
    }).catch((error) => {
      if (flags.json) printJson(errorEvent(toProfferError(error)));
      throw error;
    });
    if (flags.json) printJson(published);
    else print(publishedLine(published));
    return undefined;
  },
};
