import { findNodeAtLocation, getNodeValue, type ParseError, parseTree, printParseErrorCode } from "jsonc-parser";
import { ProfferError } from "../base/errors.ts";

export interface JsonFile {
  values: object;
  /** `FILE:LINE` of a top-level name. */
  placeOf(name: string): string;
}

/** A JSON object as people write it: with comments, trailing commas or a BOM. An empty file is an empty object. */
export function parseJsonFile(path: string, bytes: Buffer): JsonFile {
  const text = new TextDecoder().decode(bytes);
  const placeAt = (offset = 0): string => `${path}:${text.slice(0, offset).split("\n").length}`;
  const errors: ParseError[] = [];
  const tree = parseTree(text, errors, { allowTrailingComma: true, allowEmptyContent: true });
  const [error] = errors;
  if (error || (tree && tree.type !== "object")) {
    const problem = error ? printParseErrorCode(error.error).replace(/\B[A-Z]/g, " $&") : "expected an object";
    const hint = 'Save it as UTF-8 JSON, such as {"model": "NAME"}.';
    throw new ProfferError("usage", `${placeAt(error?.offset)}: not valid JSON (${problem.toLowerCase()}).`, hint);
  }
  return {
    // The parser's objects have no prototype, and turning one into text would throw. Those of the copy are ordinary.
    values: tree ? structuredClone(getNodeValue(tree)) : {},
    placeOf: (name) => placeAt(tree && findNodeAtLocation(tree, [name])?.offset),
  };
}
