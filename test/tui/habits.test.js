// The keys that people bring from other agents, in the real terminal.
import { chmodSync } from "node:fs";
import { join } from "node:path";
import { pathToFileURL } from "node:url";
import { expect, test } from "vitest";
import { bash, say, world } from "../support/index.js";
import { held, keys, open, ui } from "./harness.js";

const png = (mark) => Buffer.concat([Buffer.from("\x89PNG\r\n\x1a\n", "latin1"), Buffer.from(mark)]);
const clear = keys.ctrl("u");
/** Waits until the editor holds exactly this line. */
const drafts = (t, text) => t.sees(`─\n› ${text}\n─`);

test("Ctrl+S steers, Esc interrupts and opens the tree, and Ctrl+C keeps the draft that it clears", async () => {
  const [first, second] = [held(bash("true")), held(say("Never said."))];
  const { w, t } = await ui([first.step, second.step]);
  t.send("Go");
  await t.waitFor(() => w.gateway.requests.length === 1);
  t.type("use tabs", keys.ctrl("s"), "and be brief\r");
  await t.sees(/steering use tabs\n +queued and be brief/);
  t.type(keys.ctrl("s"));
  await t.sees("steering and be brief");
  first.release();
  // The second reply is still held, so no event of the model's has come since.
  await t.sees(/› use tabs[\s\S]*› and be brief/);
  expect(t.text()).not.toContain("steering");
  await t.waitFor(() => w.gateway.requests.length === 2);
  expect(w.gateway.requests[1].said).toEqual(["Go", "use tabs", "and be brief"]);

  t.type(keys.esc, keys.esc);
  await t.settles("Cancelled.");
  t.type(keys.esc);
  await t.sees("Esc again goes back");
  t.type("\x1b");
  await t.sees("Go back to a prompt");
  t.type(keys.esc, "a draft", keys.ctrl("c"));
  await t.sees("Up brings the draft back");
  t.type(keys.up);
  await drafts(t, "a draft");
  t.type(keys.ctrl("c"), keys.ctrl("c"));
  expect(await t.exited).toBe(0);
});

test("a user's keys beat the new defaults, and Enter can be the key that steers", async () => {
  const first = held(bash("true"));
  const { w, t } = await ui([first.step, say("Done.")], { settings: { keys: { send: "ctrl+s", steer: "enter" } } });
  t.send("Go");
  await t.waitFor(() => w.gateway.requests.length === 1);
  t.type("now\rlater", keys.ctrl("s"));
  await t.sees(/steering now\n +queued later/);
  t.type("/usage\r");
  await t.sees("Usage");
});

// On macOS, Ctrl+V would read the real clipboard.
test.skipIf(process.platform === "darwin")(
  "images come from pasted paths and the clipboard, and a deleted label attaches nothing",
  async () => {
    const w = await world();
    w.gateway.script = [say("Seen."), say("Seen again.")];
    const [shot, bin] = [join(w.home, "my shot's.png"), join(w.home, "bin")];
    // As wl-clipboard's manual has it, --list-types prints a type on each line, and --type picks one.
    const script = `#!/bin/sh
case "$*" in --list-types) printf 'text/html\\nimage/png\\n';; *"--type image/png") cat "$HOME/copied";; *) exit 1;; esac`;
    w.write({ [shot]: png("shot"), [`${w.home}/copied`]: png("copied"), [`${bin}/wl-paste`]: script });
    w.write({ "fake.png": "text", "huge.png": png("x".repeat(3_950_000)) });
    chmodSync(`${bin}/wl-paste`, 0o755);
    const t = open(w, ["agent"], { env: { WAYLAND_DISPLAY: "test", PATH: `${bin}:${w.env.PATH}` } });
    await t.sees("◇");
    const spellings = [
      shot,
      `"${shot}"`,
      `${shot.replace(/[ ']/g, "\\$&")} `,
      pathToFileURL(shot).href,
      "~/my\\ shot\\'s.png",
    ];
    for (const [at, spelling] of spellings.entries()) {
      t.type(clear, keys.paste(spelling));
      await drafts(t, `[image ${at + 1}: my shot's.png]`);
    }
    t.type(keys.ctrl("_"));
    await drafts(t, spellings.at(-1));
    t.type(clear, keys.paste("fake.png"), " ", keys.paste("gone.png"), " ", keys.paste("huge.png"));
    await t.sees("over the limit");
    await drafts(t, "fake.png gone.png huge.png");
    t.type(
      clear,
      "!file ",
      keys.paste("huge.png"),
      clear,
      "See ",
      keys.paste(shot),
      "\x7f\x7f",
      keys.ctrl("v"),
      "here\r",
    );
    await t.settles("Seen.");
    const { raw } = w.gateway.requests[0];
    expect(raw).toContain("See [image 7: clipboard, 14 B] here");
    expect(raw).toContain(png("copied").toString("base64"));
    expect(raw).not.toContain(png("shot").toString("base64"));

    t.send("/q");
    await t.exited;
    const again = open(w, ["-c"]);
    await again.settles("Seen.");
    again.send("/tree");
    await again.sees("Go back to a prompt");
    again.type(keys.enter);
    await again.settles("See [image 1: clipboard, 14 B] here");
    again.type(keys.enter);
    await again.settles("Seen again.");
    expect(w.gateway.requests[1].raw).toContain(png("copied").toString("base64"));
  },
);

test("Tab completes paths, !! stays unknown to the model, and Backspace takes one mark", async () => {
  const files = { "src/cart.js": "cart\n", "src/card.js": "card\n", "my notes/to do.md": "THE NOTE\n" };
  const { w, t } = await ui([say("Done.")], { files });
  t.type("Fix sr\t");
  await drafts(t, "Fix src/");
  t.type("\t");
  await t.sees(/▸ card\.js\n +cart\.js[\s\S]*› Fix src\/car\n/);
  t.type(keys.down, "\t");
  await drafts(t, "Fix src/cart.js");
  t.type(clear, "!!cp my\t\tmade.txt; echo UNTOLD\r!echo HEARD\r");
  await t.settles(/not told[\s\S]*HEARD[\s\S]*Proposal 1 file/);
  t.type("mad\t@./my\t\t");
  await drafts(t, "made.txt @./my\\ notes/to\\ do.md");
  t.type("ที่\x7f 👩‍👩‍👧\x7f1️⃣\x7fน้ำ\x7f\r");
  await t.settles("Done.");
  const { raw } = w.gateway.requests[0];
  for (const text of ['do.md ที น้"', "THE NOTE", "HEARD"]) expect(raw).toContain(text);
  expect(raw).not.toContain("UNTOLD");
});
