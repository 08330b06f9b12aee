/** The host and the tool process exchange lines of JSON, one call at a time. The reply is an `Answer` with the `id`. */
import type { IndexLocation } from "../code-index/store/location.ts";
import type { HomeSetup } from "../sandbox/home-mirror.ts";
import type { Places } from "./paths.ts";

export const maxResultBytes = 16_000;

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
export type Control = "start-services" | "stop-services" | "adopted-jobs" | "own-jobs" | "pause" | "resume";

export interface VerbCall {
  /** If it is set, no verb runs. */
  control?: Control;
  /** The services that have to be up for a command. */
  services?: readonly Service[];
  args: string[];
  number: number;
  earlier?: string;
  preview?: boolean;
}

export type ToolRequest = ({ type: "call"; id: number } & VerbCall) | { type: "cancel" };
