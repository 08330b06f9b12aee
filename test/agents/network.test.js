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
  const command = `for url in ${listed.url} ${unlisted.url} http://refused.test; do curl -so /dev/null -w '%{http_code} ' $url/models; done >codes.txt; true`;
  const args = ["--allow-host", new URL(listed.url).host];
  const run = await w.work([agents[name].shell(command), say("It is done.")], args);
  expect(run.status, run.stdout + run.stderr).toBe(0);
  expect(w.git("show", `${run.result.proposal_ref}:codes.txt`)).toBe("404 000 403");
  const refused = run.result.refused_hosts.map(({ host }) => host);
  expect(refused.filter((host) => !unasked[name]?.test(host))).toEqual(["refused.test"]);
});

/** Codex and opencode have their gateway in a file already. Gemini CLI reads its file only in a folder that it trusts. */
const gatewayFiles = {
  claude: ({ model }) => ({ ".claude/settings.json": JSON.stringify({ env: { ANTHROPIC_BASE_URL: model.url } }) }),
  gemini: ({ model, dir }) => ({
    ".gemini/.env": `GOOGLE_GEMINI_BASE_URL=${model.url}\n`,
    ".gemini/trustedFolders.json": JSON.stringify({ [dir]: "TRUST_FOLDER" }),
  }),
};

test.each(Object.keys(agents))("under --no-network, %s reaches a gateway that only its settings name", async (name) => {
  const w = await agentWorld(name, "namespace");
  for (const variable of ["ANTHROPIC_BASE_URL", "GOOGLE_GEMINI_BASE_URL"]) delete w.env[variable];
  w.writeHome(gatewayFiles[name]?.(w) ?? {});
  const run = await w.work([say("It is done.")], ["--no-network"]);
  expect([run.status, run.result.final_answer], run.stdout + run.stderr).toEqual([0, "It is done."]);
});
