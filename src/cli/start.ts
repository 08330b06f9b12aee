#!/usr/bin/env node
/** The `proffer` command. It loads the main bundle, which the build wraps in a function, with V8's code cache. */
import { readFileSync } from "node:fs";
import { join } from "node:path";
import { Script } from "node:vm";
import type * as Main from "./main.ts";

const filename = join(import.meta.dirname, "main.cjs");
// The bundle is ASCII, which is read fastest as Latin-1. V8 ignores a cache that another version of it made.
const script = new Script(readFileSync(filename, "latin1"), {
  filename,
  cachedData: readFileSync(`${filename}.cache`),
});
const bundle = { exports: {} as typeof Main };
script.runInThisContext()(bundle, bundle.exports, require, import.meta.dirname, filename);
// Each request leaves a copy of the conversation as garbage, which by default would double a long run's memory. The
// flags are set after a delay, since changing them makes V8 reject the code caches of modules that Node loads later.
setTimeout(async () => {
  (await import("node:v8")).setFlagsFromString("--semi-space-growth-factor=1 --heap-growing-percent=30");
}, 1000).unref();
void bundle.exports.main(process.argv.slice(2));
