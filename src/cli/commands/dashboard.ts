import { count } from "../../base/text.ts";
import type { Devices } from "../../dashboard/access/devices.ts";
import { refuseNesting } from "../../session/preconditions.ts";
import { ensureDataFolder } from "../../settings/folders.ts";
import { print, printJson, printTable, remark } from "../../terminal/print.ts";
import { type Command, type Invocation, jsonFlag, textFlag } from "../command.ts";
import { wrongUsage } from "../parse.ts";

async function devicesOf({ env, context }: Invocation): Promise<Devices> {
  refuseNesting({ env });
  const { Devices } = await import("../../dashboard/access/devices.ts");
  return new Devices(ensureDataFolder(context().folders), env);
}

export const dashboardCommands: Command[] = [
  {
    name: "dashboard",
    about: "show every session and proposal in a browser",
    flags: {
      port: {
        about: "listen on this port, or on any free port if N is 0 (default: the port used last time)",
        value: "N",
      },
      host: { about: "also listen on this name or address, so that a phone can connect", value: "HOST" },
      "no-open": { about: "print the address without opening a browser" },
    },
    more: "Anyone who has the printed address can run commands as you. Sessions keep running when the dashboard stops.",
    async run(invocation) {
      refuseNesting(invocation);
      const typed = textFlag(invocation, "port")?.trim();
      if (typed !== undefined && !(/^\d+$/.test(typed) && Number(typed) < 65_536))
        throw wrongUsage(this, "--port must be a whole number from 0 to 65535.");
      const port = typed === undefined ? undefined : Number(typed);
      const { runDashboard } = await import("../../dashboard/listen.ts");
      const options = { port, host: textFlag(invocation, "host"), opens: !invocation.flags["no-open"] };
      return void (await runDashboard(options, invocation.context()));
    },
  },
  {
    name: "dashboard pair",
    about: "print a one-time code that signs a device in to the dashboard",
    flags: jsonFlag,
    async run(invocation) {
      const made = await (await devicesOf(invocation)).newCode();
      if (invocation.flags.json) return void printJson(made);
      print(made.code);
      remark(
        `Enter it on the dashboard's page. It works once, until ${new Date(made.expires).toTimeString().slice(0, 5)}.`,
      );
    },
  },
  {
    name: "dashboard devices",
    about: "list the browsers that are signed in to the dashboard",
    flags: jsonFlag,
    async run(invocation) {
      const devices = (await devicesOf(invocation)).list();
      if (invocation.flags.json) return void printJson({ devices });
      if (devices.length === 0) return void print("No device is signed in.");
      const day = (time: string): string => time.slice(0, 10);
      printTable([
        ["ID", "DEVICE", "PORT", "PAIRED", "LAST USED"],
        ...devices.map(({ id, name, port, paired, seen }) => [id, name, String(port), day(paired), day(seen)]),
      ]);
    },
  },
  {
    name: "dashboard revoke",
    words: "[ID]",
    about: "sign a device out of the dashboard immediately",
    flags: { all: { about: "sign every device out" } },
    async run(invocation) {
      const [id] = invocation.words;
      if (!id === !invocation.flags.all) throw wrongUsage(this, "Give either a device's ID or --all.");
      const devices = await devicesOf(invocation);
      if (!id) return void print(`Revoked ${count(await devices.revokeWhere(() => true), "device")}.`);
      await devices.revoke(id.trim());
      print(`Revoked ${id.trim()}.`);
    },
  },
];
