/** Splits the text of a parameter list, and drops everything inside brackets. */
export function parametersIn(list: string): string[] {
  let flat = list
    .replace(/\/\*.*?\*\/|\/\/[^\n]*|"[^"]*"|->|<-/gs, "")
    .replaceAll("[]", "Array")
    .slice(1, -1);
  for (let before = ""; before !== flat; ) {
    before = flat;
    flat = flat.replace(/\([^()]*\)|<[^<>]*>|\[[^[\]]*\]|\{[^{}]*\}/g, "");
  }
  return flat.split(",").filter((one) => !/^\s*(void)?\s*$/.test(one));
}

export function arityOf(parameters: string[]): [number, number] {
  const repeats = (one: string): boolean => /\.\.\.|^\s*params\s/.test(one);
  // The receiver counts as an argument in `Type::f(x)` but not in `x.f()`.
  const isOptional = (one: string): boolean => repeats(one) || /=|^[^:]*\bself\b|^\s*this\s/.test(one);
  return [parameters.filter((one) => !isOptional(one)).length, parameters.some(repeats) ? 999 : parameters.length];
}

/** Returns the word before the parameter's name, or the only word if a prototype omits the name. */
export function typeNameOf(parameter: string): string {
  const words = parameter.replace(/=.*|\bconst\b/gs, "").match(/\w+/g) ?? [];
  return words.at(-2) ?? words[0] ?? "";
}
