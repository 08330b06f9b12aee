/** Loads the package on first use. It is not bundled, because it has to stay next to its binary. */
export async function ripgrepPath(): Promise<string> {
  return (await import("@vscode/ripgrep")).rgPath;
}
