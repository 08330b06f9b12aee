import { spawnSync } from "node:child_process";
import pty from "@lydell/node-pty";
import { expect, onTestFinished, test } from "vitest";
import { call, done, until, world } from "../support/index.js";

const shells = {
  bash: { args: ["--norc"], start: "" },
  zsh: { args: ["-f"], start: "autoload -U compinit; compinit -uD; " },
};

for (const [shell, { args, start }] of Object.entries(shells)) {
  const present = spawnSync(shell, ["-c", "true"]).status === 0;

  test.runIf(present)(
    `Tab in ${shell} completes commands, flags, their values, proposals, sessions and files`,
    async () => {
      const w = await world();
      const { run_id, session_id } = (await w.run([call("write", "b.txt", "b"), done()])).result;
      // Completion gets the real command. A line that is entered is only noted.
      w.write({
        "../bin/proffer": `#!/bin/sh\n[ "$1" = completion ] && exec "${process.execPath}" "${w.bin}" "$@"\necho "$*" >> ../entered`,
        "../entered": "",
      });
      w.sh("chmod +x ../bin/proffer");
      const env = { ...w.env, TERM: "xterm", PATH: `${w.dir}/bin:${w.env.PATH}` };
      const terminal = pty.spawn(shell, args, { cwd: w.repo, env });
      onTestFinished(() => terminal.kill("SIGKILL"));
      terminal.onData(() => {});
      const lines = {
        "work\tdo\t": "workspace doctor",
        "--conti\t-p task --max-tu\t3 --thinking x\t": "--continue -p task --max-turns 3 --thinking xhigh",
        "app\tl\t--3\t": "apply last --3way",
        [`sho\t${run_id[0]}\t`]: `show ${run_id}`,
        "agent app\tl\t--3\t": "agent apply last --3way",
        [`agent proposals show ${run_id[0]}\t`]: `agent proposals show ${run_id}`,
        "agent pr --remote origin l\t": "agent pr --remote origin last",
        "-p task --resume \t": `-p task --resume ${session_id}`,
        "agent sessions export \ta.\t": `agent sessions export ${session_id} a.txt`,
      };
      terminal.write(`${start}eval "$(proffer completion ${shell})"\r`);
      for (const keys of Object.keys(lines)) terminal.write(`proffer ${keys}\r`);
      const entered = () => w.read("../entered").split("\n").slice(0, -1);
      await until(() => entered().length === Object.keys(lines).length);
      expect(entered()).toEqual(Object.values(lines));
    },
  );
}
