/** The lines of a text, counted from 1 at each line feed, as `read` counts them. */
export class Lines {
  readonly #starts = [0];

  constructor(private readonly text: string) {
    for (let at = text.indexOf("\n"); at >= 0; at = text.indexOf("\n", at + 1)) this.#starts.push(at + 1);
  }

  at(offset: number): number {
    let [low, high] = [0, this.#starts.length];
    while (low < high) {
      const middle = (low + high) >> 1;
      if ((this.#starts[middle] as number) <= offset) low = middle + 1;
      else high = middle;
    }
    return low;
  }

  start(line: number): number {
    return this.#starts[line - 1] ?? this.text.length;
  }

  /** Returns the first line of the comments, decorators and attributes directly above `line`. */
  withCommentAbove(line: number): number {
    const belongs =
      /^\s*(\/\/|\/\*|\*(\s|\/|$)|#(?!\s*(include|define|if|else|endif|pragma|region))|@\w+(?!\w*\s*=)|\[[A-Z]|template\s*<)/;
    let first = line;
    while (first > 1 && line - first < 200 && belongs.test(this.text.slice(this.start(first - 1), this.start(first)))) {
      first--;
    }
    return first;
  }
}
