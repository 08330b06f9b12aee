const text = (at) => `export const value = ${at};\n`.repeat(100);
const data = (content) => `data ${content.length}\n${content}\n`;
const pathOf = (at) => `src/folder-${at % 50}/file-${at % 2000}.js`;

export const filesToChange = () => Object.fromEntries(Array.from({ length: 2000 }, (_, at) => [pathOf(at), text(at)]));

/** Writes proposals directly, in the form that a run gives them. Each changes three of `filesToChange`. */
export function addProposals(world, count) {
  const commits = Array.from({ length: count }, (_, at) => {
    const files = [at, at + 500, at + 1000].map(
      (file) => `M 100644 inline ${pathOf(file)}\n${data(`${text(file)}// ${at}\n`)}`,
    );
    const message = `Change ${at}\n\nStatus: done\n${"Why it changed. ".repeat(50)}\n\nProffer-Run: run${at}\nProffer-Format: 1\n`;
    return `commit refs/proffer/agent/run${at}\ncommitter p <p> ${1e9 + at} +0000\n${data(message)}from refs/heads/main\n${files.join("")}`;
  });
  // Runs leave loose objects and loose refs, which are the slower to read.
  world.exec("git", ["-c", "fastimport.unpackLimit=1000000", "fast-import", "--quiet"], { input: commits.join("") });
}
