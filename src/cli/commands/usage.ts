import { count, oneLine } from "../../base/text.ts";
import type { Total } from "../../sessions/usage.ts";
import { print, printJson, printNote, printTable } from "../../terminal/print.ts";
import { type Command, jsonFlag } from "../command.ts";

const heading = (name: string): string[] => [name, "REQUESTS", "INPUT", "CACHE READ", "CACHE WRITE", "OUTPUT", "COST"];

function row(name: string, { requests, usage, cost, unpriced_requests }: Total): string[] {
  const dollars = cost === null ? "unknown" : `$${cost.toFixed(4)}${unpriced_requests > 0 ? "+" : ""}`;
  const amounts = [requests, usage.input, usage.cache_read, usage.cache_write, usage.output];
  return [oneLine(name, 60), ...amounts.map(String), dollars];
}

export const usageCommand: Command = {
  name: "usage",
  about: "total the tokens and dollars of all stored sessions, by day, model and project",
  flags: jsonFlag,
  async run({ flags, context }) {
    const { usageReport } = await import("../../sessions/usage.ts");
    const report = await usageReport(context().folders.data);
    const { total, by_day, by_model, by_project, damaged } = report;
    for (const path of damaged) printNote(`${path} is damaged. What can be read of it is counted.`);
    if (flags.json) return void printJson(report);
    if (total.requests === 0) return void print("No stored session has made a request.");
    printTable([
      ...[heading("DAY"), ...by_day.map((one) => row(one.day, one)), []],
      ...[heading("MODEL"), ...by_model.map((one) => row(one.model, one)), []],
      ...[heading("PROJECT"), ...by_project.map((one) => row(one.project, one)), []],
      row("total", total),
    ]);
    if (total.cost !== null && total.unpriced_requests > 0)
      print(`\n+ leaves out requests whose cost is unknown: ${count(total.unpriced_requests, "request")} in all.`);
  },
};
