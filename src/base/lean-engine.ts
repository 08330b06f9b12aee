let isLean = false;

/**
 * Keeps a helper process near Node's own size, with a small young generation and no optimising compilers. Call it once
 * the process has loaded: under other flags than its own, Node has to compile each of its built-in modules anew.
 */
export async function keepEngineLean(): Promise<void> {
  if (isLean) return;
  isLean = true;
  (await import("node:v8")).setFlagsFromString("--semi-space-growth-factor=1 --no-opt --liftoff-only");
}
