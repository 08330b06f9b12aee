import type { RunNetwork } from "../network/run-network.ts";

/** An overlay shows `target` as it is, and keeps what is written to it in the folder `source`. */
export interface Mount {
  kind: "bind" | "ro-bind" | "overlay";
  source: string;
  target: string;
}

/** The view of the file system, which only the `namespace` tier can change. */
export interface View {
  /** The writable folder that takes the place of `/tmp`. */
  tmp: string;
  /** Paths that stay visible, read-only, even if they are in a folder that is replaced. */
  kept: readonly string[];
  /** Paths that stay read-only even if they are in an overlay. */
  readOnly?: readonly string[];
  mounts: readonly Mount[];
}

/** What a run's processes may touch. All paths are real: absolute, with no symlink in them. */
export interface Policy {
  writable: readonly string[];
  /** Paths that the run must always be able to read. A hidden path that contains one of these is not hidden. */
  needed: readonly string[];
  /** These need not exist, and their last part may be a link. */
  hidden: readonly string[];
  noNetwork?: boolean;
  /** Set if the network is closed but for some hosts. */
  network?: RunNetwork;
  view?: View;
}
