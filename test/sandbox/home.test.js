import * as fs from "node:fs";
import { join } from "node:path";
import { describe, expect, onTestFinished, test } from "vitest";
import { bash, done, fingerprint, world } from "../support/index.js";
import { linuxTiers, runCommands, unprivileged } from "./settings.js";

const toolFolders = [".nuget/packages", ".cargo", ".local/state/mise", ".m2/repository", ".gradle", ".cache/x", ".npm"];

/** A home as users have it: outside /tmp, and with the checkout and proffer's data inside. */
async function user(tier) {
  const w = await world({ uid: unprivileged, env: { PROFFER_SANDBOX: tier } });
  const home = fs.mkdtempSync("/var/tmp/proffer-test-home-");
  onTestFinished(() => fs.rmSync(home, { recursive: true }));
  if (unprivileged) fs.chownSync(home, unprivileged, unprivileged);
  Object.assign(w.env, { HOME: home, PROFFER_HOME: "", XDG_STATE_HOME: `${home}/.local/state` });
  w.env.PATH = `${home}/.local/bin:${w.env.PATH}`;
  w.sh(`cd ~; git clone -q ${w.repo} src/app; mkdir -p src/other .local/bin .local/share/proffer; echo mine >.toolrc
    for f in ${toolFolders.join(" ")}; do mkdir -p $f/old; echo mine >$f/old/file; done`);
  const belongings = () =>
    [
      ...fs.readdirSync(home).filter((name) => !["src", ".local"].includes(name) && name !== ".toolrc"),
      ".local/state",
      ".local/bin",
    ]
      .map((name) => [name, fingerprint(join(home, name))])
      .concat(fs.readFileSync(join(home, ".toolrc"), "utf8"));
  return { w, home, belongings, cwd: join(home, "src/app") };
}

describe.each(linuxTiers)("in the %s tier", (tier) => {
  test("any tool may write under HOME, sees what is there, and finds it again in the session", async () => {
    const { w, home, belongings, cwd } = await user(tier);
    const before = belongings();
    const inEach = (script) => `cd ~; for f in ${toolFolders.join(" ")}; do ${script} || exit; done`;
    const first = {
      sees: inEach("grep mine $f/old/file"),
      adds: inEach("mkdir $f/new && echo run >$f/new/file && echo run >$f/old/beside"),
      changes: "echo run >>~/.toolrc && echo run >~/.cache/x/old/file && mkdir ~/.unheard-of ~/plain",
      variable: 'echo run >"$XDG_STATE_HOME/mise/state" && grep run ~/.local/state/mise/state',
      installs: "printf '#!/bin/sh\\n' >~/.local/bin/tool && chmod +x ~/.local/bin/tool && tool",
    };
    const refused = { sibling: "touch ~/src/other/file", data: "touch ~/.local/share/proffer/index/planted" };
    const run = await runCommands(w, { ...first, ...refused }, { cwd });
    expect(run.worked, JSON.stringify(run.outputs)).toEqual(Object.keys(first));
    expect(belongings()).toEqual(before);

    w.sh("echo later >~/.gradle/old/file; rm ~/.cargo/old/file");
    const kept = `tool && grep -q run ~/.toolrc && grep -q later ~/.gradle/old/file && ! test -e ~/.cargo/old/file`;
    const resume = () => w.run([bash(kept), done()], { cwd, args: ["--continue"] });
    const resumed = await resume();
    expect(resumed.results.at(-1)).toBe("exit code 0");
    expect(JSON.stringify(resumed.requests)).not.toContain("under HOME is gone");

    const fresh = await runCommands(w, { settings: "cat ~/.toolrc ~/.cache/x/old/file" }, { cwd });
    expect(fresh.outputs.settings).toBe("exit code 0\nmine\nmine");

    w.sh(`chmod -R u+rwX ${home}/.local/share/proffer/caches; rm -r ${home}/.local/share/proffer/caches`);
    expect(JSON.stringify((await resume()).requests)).toContain("under HOME is gone");
  });
});
