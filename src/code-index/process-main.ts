/** The entry of the index process. It lives as long as its parent keeps the channel open. */
import { toProfferError } from "../base/errors.ts";
import { Git } from "../git/git.ts";
import { Navigator } from "./navigator.ts";
import type { IndexMessage, IndexRequest, IndexRequests, IndexSetup, Progress } from "./protocol.ts";
import { indexTree } from "./store/baseline.ts";
import { IndexStore } from "./store/index-store.ts";

// A normal exit would wait for the compiler to finish optimising the grammars, which takes seconds.
const end = (): void => void process.kill(process.pid, "SIGKILL");
process.on("disconnect", end);
if (!process.connected) end();

const setup: IndexSetup = JSON.parse(process.argv[2] ?? "");
const send = (message: IndexMessage): void => void process.send?.(message);
let navigator: Navigator | undefined;
let reportedAt = 0;

function report(progress: Progress): void {
  if (Date.now() - reportedAt < 100) return;
  reportedAt = Date.now();
  send({ type: "progress", progress });
}

async function answer(request: IndexRequest): Promise<IndexRequests[keyof IndexRequests]["gives"]> {
  if (request.type === "tree") {
    const git = Git.sealed(request.gitDir, {}).with(request.env);
    await indexTree(git, request.tree, new IndexStore(setup.location, true, "build"), request.urgent ? undefined : 1);
    return null;
  }
  navigator ??= new Navigator(
    setup,
    request.type === "index" && !request.semantic ? "build" : "questions",
    process.env,
    report,
    request.type === "ask" ? request.guard : undefined,
  );
  return request.type === "ask" ? navigator.ask(request.question, request.format) : navigator.index(request.semantic);
}

process.on("message", async (request: IndexRequest) => {
  try {
    send({ type: "done", result: await answer(request) });
  } catch (error) {
    const { message, hint } = toProfferError(error);
    send({ type: "failed", message, hint });
  }
});
