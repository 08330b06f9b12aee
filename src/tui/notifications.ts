/** The sequences with which a terminal gets the user's attention. */
import type { Env } from "../base/programs.ts";
import { oneLine } from "../base/text.ts";
import type { Layer } from "../settings/table.ts";

type Wanted = Exclude<Layer["notify"], "off" | undefined>;

/** A terminal that does not know a sequence shows nothing, so any that is not known to take one gets the bell. */
function kindFor({ TERM, TERM_PROGRAM, LC_TERMINAL, TMUX, STY, ZELLIJ }: Env): Exclude<Wanted, "auto"> {
  const names = [TERM, TERM_PROGRAM, LC_TERMINAL].join(" ");
  if (TMUX || STY || ZELLIJ || /^(tmux|screen)/.test(names)) return "bell";
  if (/kitty/i.test(names)) return "osc99";
  if (/ghostty|wezterm|\bfoot\b/i.test(names)) return "osc777";
  return /iterm/i.test(names) ? "osc9" : "bell";
}

export function notification(wanted: Wanted, env: Env, title: string, body: string): string {
  const kind = wanted === "auto" ? kindFor(env) : wanted;
  if (kind === "bell") return "\x07";
  const [head, text] = [title, body].map((one) => oneLine(one, 160).replaceAll(";", ","));
  const sequence = {
    osc9: `\x1b]9;${head}: ${text}\x07`,
    osc777: `\x1b]777;notify;${head};${text}\x07`,
    osc99: `\x1b]99;i=proffer:d=0;${head}\x1b\\\x1b]99;i=proffer:d=1:p=body;${text}\x1b\\`,
  }[kind];
  // tmux hands this on to the terminal around it if `allow-passthrough` is on.
  return env.TMUX ? `\x1bPtmux;${sequence.replaceAll("\x1b", "\x1b\x1b")}\x1b\\` : sequence;
}
