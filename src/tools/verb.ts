import type { ImageType } from "../base/images.ts";
import type { Env } from "../base/programs.ts";
import type { Format, IndexAnswer, Question } from "../code-index/protocol.ts";
import type { Edit } from "./edits/preview.ts";
import type { Places } from "./paths.ts";
import type { Shell } from "./shell/shell.ts";

export interface VerbContext extends Places {
  env: Env;
  shell: Shell;
  /** The session-wide number of this call, which names its stored output. */
  number: number;
  signal: AbortSignal;
  /** For `expand`, the session's copy of the result of the call that it names. */
  earlier?: string;
  /** Set when `expand` is not available. Results then have no size limit. */
  unpaged?: boolean;
  /** Set when a program reads the result, which then keeps its plain form. */
  forProgram?: boolean;
  /** How long a command may run before it moves to the background. Without it, there is no limit. */
  patienceSecs?: number;
  /** When set, an edit only reports what it would do. */
  preview?: boolean;
  /** Asks the code index. */
  ask(question: Question, format: Format): Promise<IndexAnswer>;
}

export interface Answer {
  text: string;
  failed?: boolean;
  /** Whether the text is JSON. */
  json?: boolean;
  image?: { mediaType: ImageType; data: string };
  /** Null for a command that was ended by its time limit or a cancellation. */
  exitCode?: number | null;
  /** Paths, relative to the root, that an edit wrote. */
  written?: string[];
  /** The answer to a preview. */
  edits?: Edit[];
  /** The permission rule that stopped the call, since it asks the user first. */
  asks?: string;
}

export interface Verb {
  name: string;
  /** The whole call, starting with the name. */
  usage: string;
  about: string;
  /** What `help` adds. */
  details?: string;
  /** Whether the prompt describes the verb. It only names the others. */
  listed?: boolean;
  effect: "reads" | "edits" | "runs";
  /** Whether this call asks the code index, and so has to wait for it. */
  usesIndex?(args: readonly string[]): boolean;
  /** Runs in the tool process. An edit ignores the signal, so that it is never left half done. */
  run(args: string[], context: VerbContext): Answer | Promise<Answer>;
}
