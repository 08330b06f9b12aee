import { world } from "../support/index.js";

export const shell = (command) => ["bash-smart", "--", command];
export const claudeSettings = (permissions) => JSON.stringify({ permissions });
export const changesOf = (w, ref) => w.git("show", "--name-status", "--format=", ref).split("\n");
export const everythingSent = ({ requests }) => JSON.stringify(requests.map(({ body }) => body));

/** A repository that is set up for Claude Code. Whatever must not reach the model holds the word "classified". */
export function guarded(permissions, { files, ...options } = {}) {
  return world({
    files: {
      ".claude/settings.json": claudeSettings(permissions),
      ".gitignore": ".env\nnode_modules\n",
      "a.txt": "one\n",
      "private/plan.js": 'export function launchPlan() {\n  return "classified plan";\n}\n',
      ...files,
    },
    ...options,
  });
}
