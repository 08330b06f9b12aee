import { expect, test } from "vitest";
import { bash, done, say, world } from "../support/index.js";

async function withWorktrees() {
  const w = await world();
  w.sh("git worktree add -q ../left && git worktree add -q ../right");
  const add = (name, cwd, ...args) => w.run([bash(`echo ${name} > ${name}.txt`), done()], { cwd, args });
  return { w, add };
}

test("--continue and last take this checkout's own work", async () => {
  const { w, add } = await withWorktrees();
  const runs = {};
  for (const name of ["repo", "left", "right"]) runs[name] = (await add(name, `../${name}`)).result;
  for (const [name, { run_id }] of Object.entries(runs)) {
    const shown = await w.proffer(["agent", "proposals", "show", "last", "--json"], { cwd: `../${name}` });
    expect([JSON.parse(shown.stdout).run_id, shown.stderr]).toEqual([run_id, ""]);
    expect(shown.stdout).not.toContain(w.dir);
  }
  const { result, stderr } = await add("more", "../left", "--continue", "--apply");
  expect([result.session_id, w.sh("ls ../left")]).toEqual([runs.left.session_id, "a.txt\nleft.txt\nmore.txt"]);
  expect(stderr).not.toContain("checkout");
  expect((await w.proffer(["agent", "apply", "last"])).stdout).toContain(runs.repo.proposal_ref);
  const dropped = await w.proffer(["agent", "proposals", "drop", "last"], { cwd: "../right" });
  expect(dropped.stdout).toContain(runs.right.proposal_ref);
});

test("they say so when they take another checkout's, and a session belongs to that of its latest run", async () => {
  const { w, add } = await withWorktrees();
  const first = (await add("left", "../left")).result;
  for (const args of [
    ["apply", "last", "--check"],
    ["proposals", "show", "last"],
    ["pr", "last"],
  ]) {
    const { stderr } = await w.proffer(["agent", ...args]);
    expect(stderr).toContain(`${first.proposal_ref}, which was made in another checkout, ${w.dir}/left.`);
  }
  const noticesIn = async (cwd) => {
    const { events, result } = await w.run([say("An answer")], { cwd, args: ["--continue"] });
    expect(result.session_id).toBe(first.session_id);
    return events.flatMap(({ type, message }) => (type === "notice" ? message : [])).join("\n");
  };
  expect(await noticesIn("../right")).toContain(`${w.dir}/left`);
  expect(await noticesIn("../right")).not.toContain(`${w.dir}/left`);
  expect(await noticesIn("../left")).toContain(`${w.dir}/right`);
});
