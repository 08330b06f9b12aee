import { expect, onTestFinished, test } from "vitest";
import { linuxTiers, processesWith, unprivileged } from "../sandbox/settings.js";
import { bash, createWorld, done } from "../support/index.js";
import { belongings } from "./project.js";
import { toolchainEnv } from "./toolchains.js";

const files = {
  "sum.sql": "create or replace function sum_of(a int, b int) returns int return a + b;\n",
  "test.sh": `psql -q -v ON_ERROR_STOP=1 -f sum.sql -c "do 'begin assert sum_of(3, 2) = 5, ''got '' || sum_of(3, 2); end'"\n`,
};
const databaseIn = (cluster) => ({
  command: `test -d $SERVICE_DIR/data || initdb --no-sync -A trust -U app -D $SERVICE_DIR/data
    exec postgres -D $SERVICE_DIR/data -p $PORT -k '' -c cluster_name=${cluster}`,
  ready: "pg_isready -h 127.0.0.1 -p $PORT -U app -d postgres",
  timeoutSecs: 200,
  env: { PGHOST: "127.0.0.1", PGPORT: "$PORT", PGUSER: "app", PGDATABASE: "postgres" },
});

test.each(linuxTiers)("in the %s tier, PostgreSQL as a service is up for the model and for --verify", async (tier) => {
  const w = await createWorld({ uid: unprivileged, files, env: { ...toolchainEnv, PROFFER_SANDBOX: tier } });
  onTestFinished(() => w.close());
  const cluster = w.dir.split("/").at(-1);
  w.settings({ services: { db: databaseIn(cluster) } });
  const before = belongings(w);

  // The first answer leaves the function broken, so the first verification fails and the second passes.
  const script = [
    bash("sh test.sh"),
    bash("sed -i 's/a + b/a - b/' sum.sql"),
    done(),
    bash("sed -i 's/a - b/b + a/' sum.sql"),
    done(),
  ];
  const { status, results, requests, result, stdout } = await w.run(script, { args: ["--verify", "sh test.sh"] });
  expect(status, stdout).toBe(0);
  expect(results[0]).toMatch(/^exit code 0\b/);
  expect(JSON.stringify(requests[2].body)).not.toContain("got 1");
  expect(JSON.stringify(requests[3].body)).toContain("got 1");
  expect(result.verify).toMatchObject({ passed: true });
  expect(w.git("diff", "--name-only", "HEAD", w.proposals()[0])).toBe("sum.sql");
  expect(processesWith(`cluster_name=${cluster}`)).toEqual([]);
  expect(belongings(w)).toEqual(before);
});
