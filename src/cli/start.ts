#!/usr/bin/env node
/** The `proffer` command. */
import { loadCachedBundle } from "../base/cached-bundle.ts";
import type * as Main from "./main.ts";

const { main } = loadCachedBundle<typeof Main>("main.cjs");
// Each request leaves a copy of the conversation as garbage, which by default would double a long run's memory. The
// flags are set after a delay, since changing them makes V8 reject the code caches of modules that Node loads later.
setTimeout(async () => {
  (await import("node:v8")).setFlagsFromString("--semi-space-growth-factor=1 --heap-growing-percent=30");
}, 1000).unref();
void main(process.argv.slice(2));
