// A proxy translates between proffer and the scripted gateway, so tool calls pass through code that is not ours.
import { bash, call, calls, done, refuse, say } from "../support/replies.js";

const text = 'two "quoted" 😀\n';

/** Runs a task with a retry, a follow-up and the live check. `behind` is the proxy's upstream. */
export async function throughProxy(world, behind) {
  behind.rejections.length = 0;
  behind.script = [
    { text: "Two files.", ...calls(["write", "b.txt", text], ["replace", "a.txt", "one", "uno"]) },
    refuse(503, "busy"),
    bash("cat a.txt"),
    done("Write two files"),
  ];
  const { result, stderr } = await world.run([], { args: ["--apply"] });
  const lastResult = behind.requests.at(-1)?.result;
  const written = world.exists("b.txt") && world.read("b.txt");

  behind.script = [say("Nothing more.")];
  const followUp = (await world.run([], { task: "Is there more?", args: ["--continue"] })).result;

  const repeat = (request) => say(request.result);
  behind.script = [{ thinking: "I should read it.", ...call("read", "number.txt") }, repeat, repeat];
  const { live } = JSON.parse((await world.proffer(["workspace", "doctor", "--live", "--json"])).stdout);
  const models = JSON.parse((await world.proffer(["models", "--json"])).stdout).map(({ id }) => id);
  return { rejections: behind.rejections, result, stderr, lastResult, written, followUp, live, models };
}

export const expected = {
  rejections: [],
  result: { exit_code: 0, turns: 3, verdict: "done" },
  lastResult: "exit code 0\nuno",
  written: text,
  followUp: { exit_code: 0, final_answer: "Nothing more." },
  live: { ok: true, report: null },
  models: ["scripted"],
};
