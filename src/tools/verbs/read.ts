import { imageTypeOf, maxImageBytes } from "../../base/images.ts";
import { byteSize } from "../../base/text.ts";
import { onlyArgument, parseFlags, parseRange, rangeFlags, refusal, wrongCall } from "../arguments.ts";
import { checkedText, formatFlags, navigate, symbolName } from "../navigation.ts";
import { LineFile } from "../output/line-file.ts";
import { page } from "../output/page.ts";
import { readablePath } from "../paths.ts";
import type { Answer, Verb } from "../verb.ts";

export const read: Verb = {
  name: "read",
  usage: "read FILE [--lines A:B]",
  about: "numbered lines, or an image; read --symbol NAME prints a definition",
  effect: "reads",
  usesIndex: (args) => args.some((arg) => arg.startsWith("--symbol")),
  run(args, context) {
    const { values, positionals } = parseFlags(args, { ...rangeFlags, ...formatFlags, symbol: { type: "string" } });
    if (values.symbol !== undefined) {
      if (values.lines !== undefined) throw wrongCall("--symbol prints a whole definition, and takes no --lines.");
      const file = positionals.length > 0 ? `${onlyArgument(positionals, "FILE")}::` : "";
      const name = symbolName(file + checkedText(values.symbol, "NAME"), "NAME", context);
      return navigate({ verb: "read", name }, values, context);
    }
    if (values.json || values.all || values.code) throw wrongCall("--json, --all and --code go with --symbol.");
    const name = onlyArgument(positionals, "FILE");
    const range = parseRange(values);
    const { path, stats } = readablePath(name, context);
    if (stats.isDirectory()) throw refusal(`${name} is a folder.`, `List it with: ls ${name}`);

    return LineFile.with(path, (file): Answer => {
      const opening = file.bytes(0, 8000);
      const mediaType = imageTypeOf(opening);
      const size = byteSize(file.size);
      if (mediaType && file.size > maxImageBytes) {
        throw refusal(
          `${name} is an image of ${size}; the limit is ${byteSize(maxImageBytes)}.`,
          "Read a smaller copy.",
        );
      }
      if (mediaType) {
        const data = file.bytes(0, file.size).toString("base64");
        return { text: `${name} (${mediaType}, ${size})`, image: { mediaType, data } };
      }
      if (opening.includes(0)) return { text: `${name} is binary or UTF-16 (${size}), and is not shown.` };
      return { text: page(file, { call: `read ${name}`, kind: "file", numbered: true }, range) };
    });
  },
};
