/** The name that an import binds, and the path to its target, which starts at a module or at a name in scope. */
export interface ImportPath {
  name: string;
  module?: string;
  path: string[];
  exported?: true;
}

/**
 * Reads the path of a `use`, `using` or `import` statement, with its groups, stars and aliases:
 * `a::{b, c as d, e::*}`, `A\{B, C}`, `a.b.*`, `X = A.B`. With `all`, a plain path brings in all its members.
 */
export function importPaths(statement: string, all: boolean): ImportPath[] {
  const text = statement
    .replace(/\/\*.*?\*\/|\/\/[^\n]*|<.*>/gs, "")
    .replace(/^(?:global\s+)?(?:use|using|import)\s+(?:(?:static|function|const)\s+)?/, "");
  const found: ImportPath[] = [];
  const groups: string[][] = [];
  let path: string[] = [];
  let alias: string | undefined;
  let previous = "";
  for (const token of [...(text.match(/[\p{ID_Continue}$]+|[{},*=]/gu) ?? []), ","]) {
    if (token === "{") groups.push(path.splice(0));
    else if (token === "=") alias = path.pop();
    else if (previous === "as") alias = token;
    else if (token === "," || token === "}") {
      const whole = [...groups.flat(), ...path];
      const last = whole.at(-1) === "*" || (whole.at(-1) === "self" && whole.length > 1) ? whole.pop() : undefined;
      const name = alias ?? (all || last === "*" ? "*" : whole.at(-1));
      if (path.length > 0 && name)
        found.push({ name, path: whole, exported: (name === "*" && statement.startsWith("global ")) || undefined });
      [path, alias] = [[], undefined];
      if (token === "}") groups.pop();
    } else if (token !== "as") path.push(token);
    previous = token;
  }
  return found;
}
