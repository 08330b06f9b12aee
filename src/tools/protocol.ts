/** The host and the tool process exchange lines of JSON. A reply is an `Answer` with the `id` of its call. */
import type { Duplex } from "node:stream";
import type { IndexLocation } from "../code-index/store/location.ts";
import type { Guard } from "../permissions/paths.ts";
import type { HomeSetup } from "../sandbox/home-mirror.ts";
import type { Places } from "./paths.ts";

export const maxResultBytes = 16_000;
/** A `read` may fill two results, since a second call would cost more than the room. */
export const maxReadBytes = 2 * maxResultBytes;

/** The tool process's one argument. */
export interface ToolSetup extends Places {
  /** The user's NODE_OPTIONS, which are meant for commands and not for the tool process. */
  nodeOptions?: string;
  variables?: Record<string, string>;
  /** The shared index, which the tool process can only read. */
  index?: IndexLocation;
  home?: HomeSetup;
}

/** An entry of the setting `services`, with what this run has given it. */
export interface Service {
  name: string;
  command: string;
  ready?: string;
  timeoutSecs: number;
  port: number;
  /** Holds its log and its data. */
  folder: string;
}

/** What the host may ask about services and jobs. A launcher adopts the jobs, and pauses them itself. */
export type Control =
  "start-services" | "stop-services" | "adopted-jobs" | "own-jobs" | "pause" | "resume" | JobControl;
/** What the user may ask at any time. The call's `number` names the job. */
export type JobControl = "list-jobs" | "job-output" | "stop-job";

/** A command that has outlived its call. `number` is that call's, and `startedAt` is in epoch milliseconds. */
export interface CommandJob {
  number: number;
  command: string;
  startedAt: number;
  state: "running" | "finished" | "stopped";
}

/** The sockets between the host and a command of `proffer exec`, in the order of their descriptors. */
export const attachedStreams = ["stdin", "stdout", "stderr", "terminal", "requests"] as const;
export const firstStreamFd = 5;
export type Streams = Record<(typeof attachedStreams)[number], Duplex>;

/** What the command's standard streams are, as native-sandbox/attach.c spells it, and the size of its terminal. */
export interface Wiring {
  kinds: string;
  rows: number;
  columns: number;
}

export interface AttachedCommand extends Wiring {
  command: readonly string[];
  /** Where it runs, relative to the root. */
  folder: string;
  launcher: string | null;
}

export interface VerbCall {
  /** If it is set, this runs in place of a verb. A tool process can run only one. */
  attached?: AttachedCommand;
  /** If it is set, no verb runs, and the tool process tries to create these files. */
  tryToWrite?: string[];
  /** If it is set, no verb runs. */
  control?: Control;
  /** The services that have to be up for a command. */
  services?: readonly Service[];
  args: string[];
  number: number;
  earlier?: string;
  preview?: boolean;
  guard?: Guard;
  /** Set when a program reads the result. */
  forProgram?: boolean;
  /** A command without a time limit of its own moves to the background after this long. */
  patienceSecs?: number;
  /** Whether the end of a command's output is sent while it runs, as `{ id, tail }` before the reply. */
  live?: boolean;
}

export type ToolRequest = ({ type: "call"; id: number } & VerbCall) | { type: "cancel"; id: number };

/** The first line that the process which starts an MCP server reads. */
export interface ServerSetup {
  command: string;
  args: string[];
  cwd: string;
  /** These are added to the sandbox's environment. */
  variables: Record<string, string | undefined>;
  home?: HomeSetup;
}
