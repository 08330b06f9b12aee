/** All that is on the screen, as plain data. Events and keys update it, and the view only reads it. */
import type { Task } from "../customising/tasks.ts";
import type { Flag } from "../proposal/flags.ts";
import type { InteractiveSession } from "../session/interactive-session.ts";
import { type Bindings, bind } from "./input/bindings.ts";
import { type Editor, newEditor } from "./input/editor.ts";
import type { FileDiff } from "./text/diff.ts";
import type { Role } from "./theme.ts";

export interface CallEntry {
  kind: "call";
  id: string;
  summary: string;
  args: string[];
  /** Undefined while it runs. */
  result?: { text: string; failed: boolean; elapsedMs?: number };
  /** A click sets this. Until then, the state's `unfolded` applies. */
  unfolded?: boolean;
}

export type Entry =
  | { kind: "welcome"; version: string; project: string; applies: boolean }
  | { kind: "prompt"; text: string }
  | { kind: "answer"; text: string }
  | CallEntry
  | { kind: "notice"; text: string; role: Role; hint?: string };

export interface Choice {
  value: string;
  label: string;
  detail?: string;
}

/** A row of a page: a heading, or a term with its meaning. */
export type PageRow = string | readonly [term: string, meaning: string];

/** A place in a list of items that each take some rows. */
export interface Position {
  item: number;
  row: number;
}

export interface Question {
  title: string;
  about?: string;
  /** What was wrong with the last answer. */
  problem?: string;
}

export type Overlay =
  /** With `open`, what is typed can itself be the answer. */
  | (Question & { kind: "pick"; choices: Choice[]; filter: Editor; index: number; open?: boolean })
  | (Question & { kind: "ask"; field: Editor; secret?: boolean })
  | (Question & { kind: "wait" })
  | { kind: "page"; title: string; rows: PageRow[]; top: Position }
  /** While `confirming`, the next key decides whether the proposal is applied. */
  | {
      kind: "review";
      title: string;
      files: FileDiff[];
      flags: Flag[];
      index: number;
      top: Position;
      confirming?: boolean;
    };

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
}

export interface State {
  entries: Entry[];
  /** The answer that text is streaming into. */
  streaming: Extract<Entry, { kind: "answer" }> | null;
  /** The first row in view, or null to follow the tail. */
  top: Position | null;
  unfolded: boolean;
  editor: Editor;
  /** Earlier prompts. While one is shown, `draft` keeps what had been typed. */
  history: { prompts: string[]; at: number | null; draft: string };
  completion: Completion;
  overlay: Overlay | null;
  activity: Activity | null;
  cancelling: boolean;
  queue: string[];
  steering: string[];
  tasks: Task[];
  /** What each subagent is doing, by its name. */
  subagents: Map<string, string>;
  proposal: InteractiveSession["proposal"];
  footer: Footer;
  title: string;
  bindings: Bindings;
}

export function newState(): State {
  return {
    entries: [],
    streaming: null,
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
    subagents: new Map(),
    proposal: null,
    footer: { model: "", tier: "", input: 0, output: 0, cost: null, context: null },
    title: "",
    bindings: bind().bindings,
  };
}
