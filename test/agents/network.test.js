// With --allow-host an agent reaches its model without being told, and its commands only what is listed.
import { expect, test } from "vitest";
import { gateway, say } from "../support/index.js";
import { agents } from "./agents.js";
import { agentWorld } from "./world.js";

/** What each tries by itself, and can do without. */
const unasked = { codex: /(^|\.)github\.com$/, gemini: /^play\.googleapis\.com$/, opencode: /^registry\.npmjs\.org$/ };

test.each(Object.keys(agents))("%s works in a narrowed network", async (name) => {
  const w = await agentWorld(name, "namespace");
  const [listed, unlisted] = [await gateway(), await gateway()];
  const hostOf = ({ url }) => new URL(url).host;
  // These two are told of their gateway in a file, which proffer does not read.
  const hosts = [listed, ...(name === "codex" || name === "opencode" ? [w.model] : [])];
  const command = `for url in ${listed.url} ${unlisted.url} http://refused.test; do curl -so /dev/null -w '%{http_code} ' $url/models; done >codes.txt; true`;
  const args = hosts.flatMap((one) => ["--allow-host", hostOf(one)]);
  const run = await w.work([agents[name].shell(command), say("It is done.")], args);
  expect(run.status, run.stdout + run.stderr).toBe(0);
  expect(w.git("show", `${run.result.proposal_ref}:codes.txt`)).toBe("404 000 403");
  const refused = run.result.refused_hosts.map(({ host }) => host);
  expect(refused.filter((host) => !unasked[name]?.test(host))).toEqual(["refused.test"]);
});
