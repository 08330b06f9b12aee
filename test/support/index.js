import { onTestFinished } from "vitest";
import { startGateway } from "./gateway.js";
import { createWorld } from "./world.js";

export * from "./gateway.js";
export * from "./world.js";

/** A world that is removed when the test ends. */
export async function world(options) {
  const made = await createWorld(options);
  onTestFinished(() => made.close());
  return made;
}

/** A further gateway that is closed when the test ends. */
export async function gateway(script, options) {
  const started = await startGateway(script, options);
  onTestFinished(started.close);
  return started;
}
