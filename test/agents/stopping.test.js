// The real agents are stopped in the middle of a command.
import { describe, expect, test } from "vitest";
import { processesWith } from "../sandbox/settings.js";
import { until } from "../support/index.js";
import { agents } from "./agents.js";
import { agentWorld, inEveryTier } from "./world.js";

describe.each(inEveryTier(Object.keys(agents)))("%s in the %s tier", (name, tier) => {
  const { shell } = agents[name];

  test("loses no work and leaves no process after Ctrl+C and after kill -9", async () => {
    const w = await agentWorld(name, tier);
    const checkout = w.fingerprint();
    const stop = async (signal, seconds) => {
      const child = w.begin([shell(`echo ${signal} >work.txt; sleep $((${seconds} + 1))`)]);
      const marker = `sleep\0${seconds + 1}\0`;
      await until(() => child.exitCode !== null || processesWith(marker).length > 0, 120_000);
      child.kill(signal);
      const ended = await child.ended;
      await until(() => processesWith(marker).length === 0);
      return ended;
    };
    const cancelled = await stop("SIGINT", 1e6 + process.pid);
    expect(cancelled.status, cancelled.stdout + cancelled.stderr).toBe(130);
    expect(w.git("show", `${cancelled.result.proposal_ref}:work.txt`)).toBe("SIGINT");

    expect((await stop("SIGKILL", 2e7 + process.pid)).signal).toBe("SIGKILL");
    const { rescued } = JSON.parse((await w.proffer(["workspace", "gc", "--json"])).stdout);
    expect(rescued.map(({ proposal_ref }) => w.git("show", `${proposal_ref}:work.txt`))).toEqual(["SIGKILL"]);
    expect(w.fingerprint()).toEqual(checkout);
  });
});
