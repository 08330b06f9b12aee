import { expect, test } from "vitest";
import { done, world } from "../support/index.js";

test("every 25th run removes the longest unused of what is over the quota, and never a session", async () => {
  const w = await world();
  const { session_id } = (await w.run([done()])).result;
  const megabyte = Buffer.alloc(1e6, "x");
  w.write({ [`${w.data}/logs/old.log`]: megabyte });
  w.sh("sleep 0.1");
  w.write({ [`${w.data}/logs/new.log`]: megabyte, [`${w.data}/workspace/runs-since-check`]: ".".repeat(23) });
  w.settings({ quotaMb: 2 });
  const kept = () =>
    ["logs/old.log", "logs/new.log", `agent-sessions/repo/${session_id}.jsonl`].map((name) =>
      w.exists(`${w.data}/${name}`),
    );
  await w.run([done()]);
  expect(kept()).toEqual([true, true, true]);
  await w.run([done()]);
  expect(kept()).toEqual([false, true, true]);
});

test("the quota spares the installed embedder, and the caches while a run is live", async () => {
  const w = await world();
  const paths = ["index/embedder/model", "caches/project/file"].map((name) => `${w.data}/${name}`);
  w.write(Object.fromEntries(paths.map((path) => [path, Buffer.alloc(3e6, "x")])));
  w.settings({ quotaMb: 1 });
  const keptByGc = async () => (await w.proffer(["workspace", "gc"])) && paths.map(w.exists);
  let during;
  await w.run([
    async () => {
      during = await keptByGc();
      return done();
    },
  ]);
  expect([during, await keptByGc()]).toEqual([
    [true, true],
    [true, false],
  ]);
});

test("dataFolder moves sessions and worktrees, and the commands follow", async () => {
  const w = await world();
  w.settings({ dataFolder: "~/elsewhere" });
  const { events } = await w.run([done()]);
  expect(events[0].worktree).toContain(`${w.home}/elsewhere/`);
  expect((await w.proffer(["agent", "sessions", "path", events[0].session_id])).stdout).toContain(
    `${w.home}/elsewhere/`,
  );
});
