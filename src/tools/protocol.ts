/** The host and the tool process exchange lines of JSON, one call at a time. The reply is an `Answer` with the `id`. */
import type { IndexLocation } from "../code-index/store/location.ts";
import type { HomeSetup } from "../sandbox/home-mirror.ts";
import type { Places } from "./paths.ts";

export const maxResultBytes = 16_000;

/** The tool process's one argument. */
export interface ToolSetup extends Places {
  /** The user's NODE_OPTIONS, which are meant for commands and not for the tool process. */
  nodeOptions?: string;
  /** The shared index, which the tool process can only read. */
  index?: IndexLocation;
  home?: HomeSetup;
}

export interface VerbCall {
  args: string[];
  number: number;
  earlier?: string;
  preview?: boolean;
}

export type ToolRequest = ({ type: "call"; id: number } & VerbCall) | { type: "cancel" };
