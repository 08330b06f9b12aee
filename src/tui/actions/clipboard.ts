/** Reads and writes the clipboard with the desktop's own programs. */
import { spawn } from "node:child_process";
import { once } from "node:events";
import { ProfferError } from "../../base/errors.ts";
import { imageTypes, maxImageBytes } from "../../base/images.ts";
import { type Env, runProgram } from "../../base/programs.ts";

type CommandLine = [program: string, ...args: string[]];

const patienceMs = 3000;
const xclip: CommandLine = ["xclip", "-selection", "clipboard"];

function desktopOf(env: Env): "mac" | "wayland" | "x11" | undefined {
  return process.platform === "darwin" ? "mac" : env.WAYLAND_DISPLAY ? "wayland" : env.DISPLAY ? "x11" : undefined;
}

/** Copies text, and says whether that worked. */
export async function copyOnDesktop(text: string, env: Env): Promise<boolean> {
  const desktop = desktopOf(env);
  const [program, ...args] = desktop ? { mac: ["pbcopy"], wayland: ["wl-copy"], x11: xclip }[desktop] : [];
  if (!program) return false;
  // These leave a child behind that serves the clipboard, so only their own exit is waited for.
  const child = spawn(program, args, { env, stdio: ["pipe", "ignore", "ignore"], detached: true, timeout: patienceMs });
  child.stdin.on("error", () => {}).end(text);
  return once(child, "exit").then(
    ([status]) => status === 0,
    () => false,
  );
}

/** Gives the image if there is one, and otherwise the text. It stops reading soon after `maxImageBytes`. */
export async function readClipboard(env: Env): Promise<Buffer> {
  const outputOf = async ([program, ...args]: CommandLine, outputLimit = maxImageBytes): Promise<Buffer> => {
    const { status, stdout } = await runProgram(program, args, { env, outputLimit, timeoutMs: patienceMs });
    if (status === null && stdout.length <= outputLimit)
      throw new ProfferError("failed", `${program} did not answer.`, "Copy it again, or paste the path of a file.");
    return stdout;
  };
  const desktop = desktopOf(env);
  if (!desktop) {
    const hint = "Drag an image in, or paste its path.";
    throw new ProfferError("usage", "There is no desktop here whose clipboard could be read.", hint);
  }
  if (desktop === "mac") {
    // AppleScript prints the image in hexadecimal, as «data PNGf89504E47…».
    const printed = await outputOf(["osascript", "-e", "the clipboard as «class PNGf»"], 2 * maxImageBytes + 100);
    const hex = /^«data PNGf(\w+)/.exec(printed.toString())?.[1];
    return hex ? Buffer.from(hex, "hex") : outputOf(["pbpaste"]);
  }
  const read = (type: string): Promise<Buffer> =>
    outputOf(desktop === "wayland" ? ["wl-paste", "--no-newline", "--type", type] : [...xclip, "-o", "-t", type]);
  const listed = desktop === "wayland" ? await outputOf(["wl-paste", "--list-types"]) : await read("TARGETS");
  const offered = listed.toString().split("\n");
  const wanted = [...imageTypes, "text/plain;charset=utf-8", "UTF8_STRING", "text/plain", "text/uri-list"];
  const type = wanted.find((one) => offered.includes(one));
  return type ? read(type) : Buffer.alloc(0);
}
