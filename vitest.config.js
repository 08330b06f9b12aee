import { defineConfig } from "vitest/config";
import { SkipSummary } from "./test/support/skip-summary.js";

const files = (...patterns) => patterns.map((pattern) => `test/${pattern}.test.js`);

/** Each of these goes through many generated cases. */
const sweeps = files("session/{sequences,kill}", "proposal/property", "faults/sample", "model/every-profile");

/** These start the command so often that `npm test` would take more than five minutes with them. */
const long = files(
  "{acp,mcp,exec,eval,demo,library}/*",
  "agent/{context-budget,history,loop,recovery}",
  "cli/{completion,doctor}",
  "code-index/{answers,commands,languages,run}",
  "control/{bad-input,caller-sandbox,methods,serve}",
  "customising/{extension-hooks,extensions,memory,other-agents,packages,trust,verbs}",
  "forge/{action,follow-ups,hooks,pr,privacy,refusals,sources,workflows}",
  "git/failures",
  "headless/{max-cost,socket,usage}",
  "lending/{lasting,loan}",
  "mcp-client/calls",
  "model/{access,retry,streams,thinking-forms,transport}",
  "network/allow-host",
  "operations/quota",
  "permissions/{asking,paths}",
  "proposal/{apply-faults,commit,landed,message,partial,review,saving,set-aside,states,superseded}",
  "sandbox/{denials,hidden,home,lifetime,tiers}",
  "session/dispatch/*",
  "session/{attempts,between-prompts,calls,follow-ups,orientation,other-agent,other-agent-front-ends,race}",
  "session/{resolve,resume,review,services,sync}",
  "sessions/{checkouts,run-ids,store}",
  "tools/{limits,tool-process,verbs/bash-smart,verbs/patch}",
  "tui/{bad-input,commands,inbox,leaving,models,over-time,pickers,plan,review,setup,watching,working}",
  "workspace/{base,filters,pool,shapes,submodules}",
);

/** These need more than Node, git and a C compiler, and each has a configuration of its own. */
const separate = "test/{live,peers,agents,install,ecosystem,forge-real,dashboard}/**";

const suite = (name, include, exclude = []) => ({ extends: true, test: { name, include, exclude } });

export default defineConfig({
  test: {
    projects: [
      suite("main", files("**/*"), [separate, ...long, ...sweeps]),
      suite("long", long),
      suite("sweeps", sweeps),
    ],
    reporters: ["default", new SkipSummary()],
    testTimeout: 90_000,
    hookTimeout: 90_000,
    maxWorkers: "100%",
  },
});
