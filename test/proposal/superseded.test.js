import { expect, test } from "vitest";
import { bash, done, world } from "../support/index.js";

async function superseding() {
  const w = await world();
  const proposals = async (...args) => (await w.proffer(["agent", "proposals", ...args])).stdout;
  return {
    w,
    proposals,
    add: async (name, ...args) => (await w.run([bash(`echo ${name} >> log.txt`), done()], { args })).result.run_id,
    /** Gives each proposal's successor, or else its state. */
    async states() {
      const all = JSON.parse(await proposals("list", "--json"));
      for (const { state, superseded_by } of all) expect(state === "superseded").toBe(superseded_by !== null);
      return Object.fromEntries(all.map(({ run_id, state, superseded_by }) => [run_id, superseded_by ?? state]));
    },
  };
}

test("a carried proposal is superseded for as long as a successor stands or was applied", async () => {
  const { w, add, states, proposals } = await superseding();
  const a = await add("a");
  const other = await add("other");
  const b = await add("b", "--resume", a);
  const c = await add("c", "--continue");
  expect(await states()).toEqual({ [a]: c, [other]: "applies", [b]: c, [c]: "applies" });
  expect(await proposals("list")).toMatch(new RegExp(`${a} .* superseded by ${c} `));
  expect(await proposals("show", b)).toContain(`superseded by ${c}`);
  await proposals("drop", c, other);
  expect(await states()).toEqual({ [a]: b, [b]: "applies" });
  await w.proffer(["agent", "apply", b]);
  expect(await states()).toEqual({ [a]: b, [b]: "applied" });
  await proposals("drop", "--applied");
  expect(await states()).toEqual({ [a]: b });
  w.sh("rm log.txt");
  expect((await w.proffer(["agent", "apply", a])).status).toBe(0);
  expect(await states()).toEqual({ [a]: "applied" });
});

test("a fork supersedes only what the session had proposed before it", async () => {
  const { add, states } = await superseding();
  const a = await add("a");
  const b = await add("b", "--continue");
  const fork = await add("fork", "--fork", a);
  expect(await states()).toEqual({ [a]: fork, [b]: fork, [fork]: "applies" });
  const c = await add("c", "--resume", a);
  const later = await add("later", "--resume", fork);
  expect(await states()).toEqual({ [a]: later, [b]: later, [c]: "applies", [fork]: later, [later]: "applies" });
});

test("the winner of several attempts is the successor, and does not supersede the others", async () => {
  const { w, add, states } = await superseding();
  const a = await add("a");
  const script = ({ body }) => (body.messages.at(-1).role === "tool" ? done() : bash("echo b >> log.txt"));
  const { run_id, attempts } = (await w.run(script, { args: ["--continue", "--attempts", "2"] })).result;
  expect(await states()).toEqual({ [a]: run_id, [attempts[0].run_id]: "applies", [attempts[1].run_id]: "applies" });
});
