import { ProfferError } from "../base/errors.ts";
import type { Fault, GatewayError } from "./faults.ts";
import { type Gateway, withoutQuery } from "./gateway.ts";
import { profiles } from "./profiles.ts";

/** `KEY` in a hint stands for the place of the gateway's key. */
const wordings: Record<Fault, readonly [what: string, hint: string]> = {
  unreachable: [
    "cannot be reached",
    "Start it, allow the network if proffer is in a sandbox, or pass --endpoint URL. `proffer -p --help` explains the set-up.",
  ],
  denied: ["refused the request", "Check KEY, --api, and the model's name against `proffer models`."],
  exhausted: ["reports that the account has run out", "Top it up, or name another provider with --fallback."],
  transient: [
    "keeps failing",
    "Go on later with `proffer --continue -p TASK`, or name another provider with --fallback.",
  ],
  overflow: ["finds even the shortest form of the conversation too long", "Shorten the task, or use a larger window."],
  invalid: ["rejected the request", "Check --api, --thinking and the maxOutputTokens setting against its manual."],
};

/** If the gateway has never answered, these faults mean that the set-up is wrong, and count as usage errors. */
const setUpFaults: readonly Fault[] = ["unreachable", "denied", "exhausted"];

/** Where this gateway's key came from, or else where it would be looked for. */
function keyOf({ keySource, profile }: Gateway): string {
  if (keySource) return keySource;
  if (!profile) return "PROFFER_API_KEY";
  return profiles[profile].cloud ? `your credentials for ${profile}` : "the provider's key";
}

function hintFor({ fault, message }: GatewayError, gateway: Gateway): string {
  if (gateway.api !== "responses" && /v1\/responses|Responses API/.test(message)) return "Pass --api responses.";
  const hint = wordings[fault][1].replace("KEY", () => keyOf(gateway));
  return gateway.suggestion && setUpFaults.includes(fault) ? `${hint} ${gateway.suggestion}` : hint;
}

export function explain(error: GatewayError, gateway: Gateway, answeredBefore: boolean): ProfferError {
  const kind = !answeredBefore && setUpFaults.includes(error.fault) ? "usage" : "failed";
  const message = `The gateway at ${withoutQuery(gateway.endpoint)} ${wordings[error.fault][0]}: ${error.message}`;
  return new ProfferError(kind, message, hintFor(error, gateway), { cause: error });
}
