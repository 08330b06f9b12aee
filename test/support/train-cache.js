// The build calls this. V8's code cache loads fastest if it holds just the functions that a run uses, so one is made.
import { readFileSync, rmSync, writeFileSync } from "node:fs";
import { join } from "node:path";
import { bash, call, done } from "./gateway.js";
import { createWorld, projectRoot } from "./world.js";

const limitMs = 20_000;
/** Loads the bundle as the command does, and adds what has been compiled to the cache when it exits. */
const loader = `const fs = require("node:fs");
const file = __dirname + "/main.cjs";
const cachedData = fs.existsSync(process.env.TRAINED_CACHE) ? fs.readFileSync(process.env.TRAINED_CACHE) : undefined;
const script = new (require("node:vm").Script)(fs.readFileSync(file, "latin1"), { cachedData });
const bundle = { exports: {} };
script.runInThisContext()(bundle, bundle.exports, require, __dirname, file);
process.on("exit", () => fs.writeFileSync(process.env.TRAINED_CACHE, script.createCachedData()));
bundle.exports.main(process.argv.slice(2));`;

/** Runs a scripted task in a sealed world, and returns the cache. It throws where no run can be made. */
export async function trainCache() {
  const bin = join(projectRoot, "dist", "train.cjs");
  const world = await createWorld({ bin });
  const timer = setTimeout(world.close, limitMs);
  try {
    writeFileSync(bin, loader);
    world.write({ "a.txt": "edited\n", "untracked.txt": "new\n" });
    // With these the first message shows code, as it does for most real tasks.
    world.write({
      "package.json": '{"scripts":{"test":"node --test"}}',
      "src/sum.js": "export function addUp(a, b) {\n  return a - b;\n}\nexport function wrongSum() {\n}\n",
      "test/sum.test.js": 'test("adds", () => {\n  addUp(1, 2);\n});\n',
    });
    const env = { TRAINED_CACHE: join(world.dir, "cache") };
    // The second run finds a pooled worktree, as most do.
    for (const script of [
      [bash("true"), done()],
      [bash("echo b >b.txt"), call("write", "c.txt", "c"), done()],
    ]) {
      rmSync(env.TRAINED_CACHE, { force: true });
      const { status, stderr } = await world.run(script, { env, task: "`addUp` gives a wrong sum" });
      if (status !== 0) throw new Error(stderr);
    }
    await world.proffer(["exec", "--", "true"], { env });
    return readFileSync(env.TRAINED_CACHE);
  } finally {
    clearTimeout(timer);
    rmSync(bin, { force: true });
    await world.close();
  }
}
