/** A Vitest reporter that ends a run by saying what would let its skipped tests run. */
export class SkipSummary {
  onInit({ logger }) {
    this.logger = logger;
  }

  onTestRunEnd(modules) {
    const counts = new Map();
    for (const test of modules.flatMap((module) => [...module.children.allTests("skipped")])) {
      // A test that was only filtered out by its name has no note.
      const { note } = test.result();
      if (note) counts.set(note, (counts.get(note) ?? 0) + 1);
    }
    for (const [note, count] of counts)
      this.logger.log(`To run ${count} skipped test${count > 1 ? "s" : ""}, ${note}.`);
  }
}
