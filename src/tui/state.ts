/** All that is on the screen, as plain data. Events and keys update it, and the view only reads it. */
import type { Task } from "../customising/tasks.ts";
import type { DiffLine } from "../presentation/short-diff.ts";
import type { ChangesEvent } from "../session/events.ts";
import type { InteractiveSession } from "../session/interactive-session.ts";
import { type Bindings, bind } from "./input/bindings.ts";
import { type Editor, newEditor } from "./input/editor.ts";
import type { Screen } from "./screen.ts";
import type { Line } from "./text/line.ts";
import type { Role } from "./theme.ts";

export interface CallEntry {
  kind: "call";
  id: string;
  summary: string;
  args: string[];
  /** Undefined while it runs. */
  result?: { text: string; failed: boolean; elapsedMs?: number };
  /** Its latest lines, while it runs. */
  output?: string;
  changes?: ChangesEvent["call"];
  /** A click sets this. Until then, the state's `unfolded` applies. */
  unfolded?: boolean;
}

export interface ThinkingEntry {
  kind: "thinking";
  text: string;
  /** In epoch milliseconds. It is set while the model is still thinking. */
  since?: number;
  elapsedMs?: number;
  unfolded?: boolean;
}

export type Loaded = Array<[kind: string, names: string[]]>;

export type Entry =
  | { kind: "welcome"; version: string; project: string; applies: boolean; loaded?: Loaded }
  | { kind: "prompt"; text: string }
  | { kind: "answer"; text: string }
  | ThinkingEntry
  | CallEntry
  | { kind: "notice"; text: string; role: Role; hint?: string };

export interface Choice {
  value: string;
  label: string;
  detail?: string;
  /** Is drawn in place of the label and the detail, which are then only searched. */
  row?: { left: Line; right: Line };
  /** Its start is shown below the list while the choice is selected. */
  preview?: string;
}

/** A row of a page: a heading, or a term with its meaning. */
export type PageRow = string | DiffLine | readonly [term: string, meaning: string];

/** A place in a list of items that each take some rows. */
export interface Position {
  item: number;
  row: number;
}

export interface Question {
  title: string;
  about?: string;
  diff?: DiffLine[];
  /** What was wrong with the last answer. */
  problem?: string;
  /** What the empty filter of a list says. */
  placeholder?: string;
  /** What Tab does with the selected choice. The answer is then this word, a space and the choice's value. */
  otherUse?: string;
}

export type Overlay =
  /** With `open`, what is typed can itself be the answer. */
  | (Question & { kind: "pick"; choices: Choice[]; filter: Editor; index: number; open?: boolean })
  | (Question & { kind: "ask"; field: Editor; secret?: boolean })
  | (Question & { kind: "wait" })
  | { kind: "page"; title: string; rows: PageRow[]; top: Position }
  | { kind: "screen"; screen: Screen };

interface Completion {
  /** `commands` and `files` hold the candidates for completion. */
  commands: Choice[];
  files: string[];
  /** When the files were listed, in epoch milliseconds. */
  listedAt: number;
  choices: Choice[];
  index: number;
  /** The text at which Esc was pressed. */
  dismissed: string | null;
  /** The paths that Tab has listed, and where the word that they complete then lay. */
  paths?: { start: number; end: number; choices: Choice[] };
}

interface Activity {
  label: string;
  /** In epoch milliseconds, like `until`, the end of a wait. */
  since: number;
  until?: number;
}

export interface Footer {
  model: string;
  tier: string;
  input: number;
  output: number;
  cost: number | null;
  /** The share of the window that is in use. */
  context: number | null;
  /** The share of the input that was read from the provider's cache, if it has one. */
  cached: number | null;
  /** In tokens a second. */
  speed: number | null;
  thinking: string;
  folder: string;
  branch: string;
}

export interface State {
  entries: Entry[];
  /** The answer that text is streaming into. */
  streaming: Extract<Entry, { kind: "answer" }> | null;
  /** The thinking of the reply that is streaming. */
  thoughts: ThinkingEntry[];
  /** The first row in view, or null to follow the tail. */
  top: Position | null;
  unfolded: boolean;
  editor: Editor;
  /** Earlier prompts. While one is shown, `draft` keeps what had been typed. */
  history: { prompts: string[]; at: number | null; draft: string };
  completion: Completion;
  /** Set if the last key was an Esc with nothing to close or stop, or cleared the draft. */
  lastKey?: "escape" | "cleared";
  overlay: Overlay | null;
  activity: Activity | null;
  cancelling: boolean;
  queue: string[];
  steering: string[];
  tasks: Task[];
  tasksHidden: boolean;
  /** What each subagent is doing, by its name. */
  subagents: Map<string, string>;
  proposal: InteractiveSession["proposal"];
  plan: InteractiveSession["plan"];
  /** The changes so far, once a running prompt has made any. */
  working: Pick<ChangesEvent, "size" | "paths"> | null;
  footer: Footer;
  /** The status line of each extension that has one. */
  statusLines: Map<string, string>;
  title: string;
  bindings: Bindings;
}

export function newState(): State {
  return {
    entries: [],
    streaming: null,
    thoughts: [],
    top: null,
    unfolded: false,
    editor: newEditor(),
    history: { prompts: [], at: null, draft: "" },
    completion: { commands: [], files: [], listedAt: 0, choices: [], index: 0, dismissed: null },
    overlay: null,
    activity: null,
    cancelling: false,
    queue: [],
    steering: [],
    tasks: [],
    tasksHidden: false,
    subagents: new Map(),
    statusLines: new Map(),
    proposal: null,
    plan: "off",
    working: null,
    footer: {
      ...{ model: "", thinking: "", tier: "", folder: "", branch: "" },
      ...{ input: 0, output: 0, cost: null, context: null, cached: null, speed: null },
    },
    title: "",
    bindings: bind().bindings,
  };
}
