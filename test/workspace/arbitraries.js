// Shell lines that take a checkout or a worktree to an arbitrary state.
import fc from "fast-check";
import { shellWord } from "../../src/base/text.ts";

const name = fc.constantFrom("a", "b c", "-d", "*é\n");
export const path = fc.array(name, { minLength: 1, maxLength: 3 }).map((names) => `./${names.join("/")}`);
const content = fc.array(fc.constantFrom("x", "y\\n", "z\\r\\n", "\\0", "\\377", "$Id$"), { maxLength: 4 });

/** Shell lines. `clear` makes room for a path, whatever is there or above it. */
export const clear = `clear() { p=$1; rm -rf "$p" 2>/dev/null || true; while p=\${p%/*}; [ "$p" != . ]; do
  if [ -L "$p" ] || [ -f "$p" ]; then rm "$p"; fi; done; mkdir -p "\${1%/*}"; }`;
export const edit = fc.oneof(
  {
    weight: 3,
    arbitrary: fc
      .tuple(path.map(shellWord), content)
      .map(([at, text]) => `clear ${at}; printf '${text.join("")}' > ${at}`),
  },
  path.map(shellWord).map((at) => `clear ${at}`),
  path.map(shellWord).map((at) => `clear ${at}; ln -s nowhere ${at}`),
  fc.constant("find . -name .git -prune -o -type f -name a -exec chmod +x {} +"),
  fc.constant(`find . -name .git -prune -o -type f -name '[ab]*' -exec sh -c 'printf "more\\r\\n" >> "$0"' {} ';'`),
);
export const gitStep = fc.constantFrom(
  "git add -A",
  "git add -N .",
  "git add -A; git commit -q --allow-empty -m C",
  "git rm -rqf --cached --ignore-unmatch .",
);
export const setting = fc.constantFrom(
  "git config core.autocrlf true",
  "git config core.fileMode false",
  "git config core.splitIndex true",
  "echo '* text=auto' >> .gitattributes",
  "echo 'a ident eol=crlf' >> .gitattributes",
);
export const steps = (...kinds) => fc.array(fc.oneof(...kinds), { minLength: 4, maxLength: 12 });
