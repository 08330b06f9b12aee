/** What each kind of text looks like. A colour is a number of the 256-colour palette, a name, or `#rrggbb`. */
import * as z from "zod";
import { ProfferError } from "../base/errors.ts";
import { bytesOf } from "../base/files.ts";
import { oneLine } from "../base/text.ts";
import { parseJsonFile } from "../settings/json-file.ts";

const dark = {
  text: "default",
  strong: "default",
  emphasis: "default",
  muted: 245,
  border: 239,
  accent: 116,
  heading: 116,
  link: 111,
  code: 180,
  good: 114,
  warning: 179,
  bad: 210,
  added: 114,
  removed: 210,
  keyword: 176,
  string: 150,
  number: 215,
  comment: 245,
  name: 111,
  promptGround: 236,
  codeGround: 235,
  selectedGround: 237,
  addedGround: 235,
  removedGround: 235,
  addedWordGround: 22,
  removedWordGround: 52,
};

type Colour = number | string;
export type Theme = Record<keyof typeof dark, Colour>;
export type Ground = Extract<keyof Theme, `${string}Ground`>;
export type Role = Exclude<keyof Theme, Ground>;

const light: Theme = {
  ...dark,
  muted: 242,
  border: 250,
  accent: 24,
  heading: 24,
  link: 26,
  code: 94,
  good: 28,
  warning: 130,
  bad: 124,
  added: 22,
  removed: 124,
  keyword: 90,
  string: 28,
  number: 130,
  comment: 242,
  name: 26,
  promptGround: 254,
  codeGround: 255,
  selectedGround: 253,
  addedGround: 194,
  removedGround: 224,
  addedWordGround: 157,
  removedWordGround: 217,
};

export const builtInThemes = ["auto", "dark", "light"];

/** The theme for NO_COLOR. Bold, underline and the marks at the start of lines still tell things apart. */
export const colourless = Object.fromEntries(Object.keys(dark).map((name) => [name, "default"])) as Theme;

const colour = z.union([
  z.int().min(0).max(255),
  z.string().regex(/^(#[0-9a-fA-F]{6}|default|(bright-)?(black|red|green|yellow|blue|magenta|cyan|white))$/),
]);
const fileSchema = z.strictObject({
  base: z.enum(["dark", "light"]).optional(),
  colors: z.partialRecord(z.enum(Object.keys(dark)), colour),
});

/** `files` holds the path of each theme file by its name. */
export function loadTheme(name: string, files: ReadonlyMap<string, string>, lightTerminal: boolean): Theme {
  const usual = lightTerminal ? light : dark;
  if (builtInThemes.includes(name)) return name === "auto" ? usual : name === "light" ? light : dark;
  const path = files.get(name);
  if (!path) {
    const hint = `Pick one with /setup: ${[...builtInThemes, ...files.keys()].join(", ")}.`;
    throw new ProfferError("usage", `There is no theme "${oneLine(name, 60)}".`, hint);
  }
  const { data, error } = fileSchema.safeParse(parseJsonFile(path, bytesOf(path)).values);
  if (data) return { ...(data.base ? { dark, light }[data.base] : usual), ...data.colors };
  const [issue] = error.issues;
  const hint = 'A theme is like {"base": "dark", "colors": {"accent": "#ff8800"}}. Fix it, then /reload.';
  throw new ProfferError("usage", `${path} is not a theme (${issue?.path.join(".")}: ${issue?.message}).`, hint);
}
