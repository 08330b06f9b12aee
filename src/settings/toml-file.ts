import { badFile } from "./bounded-files.ts";

export async function parseToml(path: string, text: string): Promise<Record<string, unknown>> {
  const { parse } = await import("smol-toml");
  try {
    // The parser's tables have no prototype, and turning one into text would throw. Those of the copy are ordinary.
    return structuredClone(parse(text));
  } catch (error) {
    const { line = 1, message = "" } = error as { line?: number; message?: string };
    // The rest of the parser's message quotes lines of the file, which may hold a key.
    throw badFile(`${path}:${line}`, `not valid TOML (${message.replace(/^Invalid TOML document: |\n.*/gs, "")})`);
  }
}
