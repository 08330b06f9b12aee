// No registry that this project uses has CLIProxyAPI, so it comes from PROFFER_LIVE_CLIPROXY or PATH.
import { spawnSync } from "node:child_process";
import { join, resolve } from "node:path";
import { expect, test } from "vitest";
import { runOffline } from "../support/offline.js";
import { expected } from "./through-proxy.js";

const onPath = spawnSync("sh", ["-c", "command -v cli-proxy-api"], { encoding: "utf8" }).stdout.trim();
const program = process.env.PROFFER_LIVE_CLIPROXY || onPath;
const pairs = ["anthropic", "openai", "responses"].flatMap((api) => [
  [api, "openai"],
  [api, "anthropic"],
]);

test.for(pairs)("with --api %s, a session passes through CLIProxyAPI to %s", async ([api, upstreamApi], { skip }) => {
  if (!program) skip("cli-proxy-api is not on PATH, and PROFFER_LIVE_CLIPROXY is not set");
  if (spawnSync("unshare", ["-rn", "true"]).status !== 0) skip("it needs a network namespace");
  const outcome = await runOffline(
    join(import.meta.dirname, "cliproxy-session.js"),
    resolve(program),
    api,
    upstreamApi,
  );
  expect(outcome).toMatchObject({ ...expected, upstreamApi });
});
