import { join } from "node:path";
import { expect, test } from "vitest";
import { bash, call, done, say, until, world } from "../support/index.js";
import { filesOf, held } from "../tui/harness.js";
import { linesOf, peerAt, peerOn, serve, stalls } from "./served.js";

const writes = (name, text = "x\n") => [call("write", name, text), done()];
const asked = (w, amount = 1) => until(() => w.gateway.requests.length >= amount);
const eventOf = (peer, type, skip = 0) => until(() => peer.events().filter((event) => event.type === type)[skip]);

test("steering reaches the running prompt, and is a prompt when the model is not at work", async () => {
  const w = await world();
  const first = held(call("ls"));
  w.gateway.script = [first.step, say("Steered."), say("Second.")];
  const { path, remote } = await serve(w, ["Look"]);
  const peer = await peerAt(path);
  await asked(w);
  expect((await remote("send", "Use tabs", "--steer")).stdout).toContain("Steering prompt 1");
  const waiting = peer.result("steer", { text: "And be brief", wait: true });
  expect((await peer.ask("steer", { text: " " })).error.code).toBe(-32602);
  first.release();
  expect(await waiting).toMatchObject({ steered: true, prompt_id: 1, final_answer: "Steered." });
  expect(w.gateway.requests[1].said.join("\n")).toMatch(/Use tabs[\s\S]*And be brief/);

  const idle = await remote("send", "More", "--steer", "--wait", "--json");
  expect(idle.status).toBe(0);
  expect(linesOf(idle.stdout).at(-1)).toMatchObject({ type: "result", prompt_id: 2, final_answer: "Second." });
});

test.for([
  ["becomes a prompt", false, { prompt_id: 2, final_answer: "Heard." }],
  ["is dropped with the queue", true, { status: "cancelled" }],
])("steering that the model never got %s", async ([, clear, result]) => {
  const w = await world();
  w.gateway.script = [stalls, say("Heard.")];
  const peer = await peerAt((await serve(w, ["Look"])).path);
  await asked(w);
  const waiting = peer.result("steer", { text: "Use tabs", wait: true });
  await peer.result("interrupt", { clear });
  expect(await waiting).toMatchObject({ steered: false, ...result });
  expect(w.gateway.requests.length).toBe(clear ? 1 : 2);
});

test("sync takes its turn in the queue and gives the agent the user's edits", async () => {
  const w = await world();
  const first = held(call("write", "b.txt", "x\n"));
  w.gateway.script = [first.step, done(), call("read", "mine.txt"), say("Read.")];
  const { path, remote } = await serve(w, ["Add b"]);
  const peer = await peerAt(path);
  await peer.result("attach", { since_start: true });
  await asked(w);
  w.write({ "mine.txt": "by the user\n" });
  const synced = peer.result("sync");
  expect(await peer.result("status")).toMatchObject({ running: { prompt_id: 1 }, queue: [] });
  first.release();
  expect(await synced).toEqual({ changed: ["mine.txt"], conflicts: [] });
  expect(peer.events().filter(({ type }) => type === "prompt_finish")).toMatchObject([{ prompt_id: 1 }]);
  const { proposal_ref } = await peer.result("send", { text: "Read mine", wait: true });
  expect(w.gateway.requests.at(-1).result).toContain("by the user");
  expect(filesOf(w, proposal_ref)).toEqual(["b.txt"]);
  w.write({ "mine.txt": "again\n" });
  expect((await remote("sync")).stdout).toBe("changed:  mine.txt\n");
});

test("rewind lists the prompts and goes back to one, and quit prints the proposal as it is then", async () => {
  const w = await world();
  w.gateway.script = [...writes("b.txt"), ...writes("c.txt")];
  const { path, remote } = await serve(w);
  const peer = await peerAt(path);
  for (const text of ["Add b", "Add c"]) await peer.result("send", { text, wait: true });
  const { points } = await peer.result("rewind");
  expect(points).toMatchObject(["Add b", "Add c"].map((prompt) => ({ prompt, abandoned: false })));
  expect((await remote("rewind", "nothing")).status).toBe(2);
  const status = await peer.result("rewind", { to: points[1].id });
  expect([status.state, filesOf(w, status.proposal_ref)]).toEqual(["idle", ["b.txt"]]);
  expect((await remote("rewind")).stdout).toMatch(/before +Add b\n.*after +Add c\n/);
  const { stdout } = await remote("quit");
  expect(stdout).toContain(status.proposal_ref);
  expect(stdout).not.toContain("c.txt");
});

async function askingWorld(...names) {
  const w = await world();
  const gate = `export default (proffer) => proffer.gate(async (args, { confirm }) =>
    (await confirm("Run " + args.at(-1) + "?")) ? undefined : "The user said no.");`;
  w.write({ [join(w.data, "extensions", "gate.js")]: gate });
  w.gateway.script = names.flatMap((name) => [bash(`touch ${name}`), done()]);
  return w;
}

test("a question waits only while a client that asked for questions is there", async () => {
  const w = await askingWorld("unasked", "allowed", "abandoned");
  const { path, remote } = await serve(w);
  const [old, asking] = [await peerAt(path), await peerAt(path)];
  const send = () => old.result("send", { text: "Go", wait: true });
  await old.result("attach");
  expect(await send()).toMatchObject({ status: "clean" });

  await asking.result("attach", { questions: true });
  const second = send();
  const { question_id, text } = await eventOf(asking, "question");
  expect(text).toBe("Run touch allowed?");
  expect((await remote("status")).stdout).toContain(`${question_id}: Run touch allowed?`);
  expect((await remote("answer", `${question_id}`, "maybe")).status).toBe(2);
  expect((await remote("answer", `${question_id}`, "yes")).status).toBe(0);
  expect(await asking.result("answer", { question_id, yes: false })).toEqual({ answered: false });
  await second;

  const third = send();
  await eventOf(asking, "question", 1);
  asking.socket.destroy();
  expect(filesOf(w, (await third).proposal_ref)).toEqual(["allowed"]);
});

test("agent rpc answers an open question with no when its stdin ends", async () => {
  const w = await askingWorld("never");
  const child = w.start(["agent", "rpc"], { stdin: "pipe" });
  const peer = peerOn(child.stdout, child.stdin);
  await peer.result("attach", { questions: true });
  await peer.result("send", { text: "Go" });
  await eventOf(peer, "question");
  child.stdin.end();
  expect([(await child.finished).status, w.proposals()]).toEqual([0, []]);
});

test("the hint of a client that loses its host repeats the session's restrictions", async () => {
  const w = await world();
  const { host, id, path, remote } = await serve(w, ["--read-only"]);
  const peer = await peerAt(path);
  const attached = remote("attach");
  await until(async () => (await peer.result("status")).attached === 1);
  host.kill("SIGKILL");
  expect((await attached).stderr).toContain(`proffer agent serve --resume ${id} --read-only`);
});
