import type { Command } from "./command.ts";
import { applyCommands } from "./commands/apply.ts";
import { controlCommands } from "./commands/control.ts";
import { customisingCommands } from "./commands/customising.ts";
import { dashboardCommands } from "./commands/dashboard.ts";
import { dropCommand } from "./commands/drop.ts";
import { execCommand } from "./commands/exec.ts";
import { listingCommands } from "./commands/listing.ts";
import { memoryCommands } from "./commands/memory.ts";
import { navigationCommands } from "./commands/navigation.ts";
import { packageCommands } from "./commands/packages.ts";
import { prCommand } from "./commands/pr.ts";
import { protocolCommands } from "./commands/protocols.ts";
import { resolveCommand, reviewCommand } from "./commands/resolve-and-review.ts";
import { headlessCommand } from "./commands/run.ts";
import { sessionCommands } from "./commands/sessions.ts";
import { setUpCommands } from "./commands/set-up.ts";
import { uiCommand } from "./commands/ui.ts";
import { usageCommand } from "./commands/usage.ts";
import { workspaceCommands } from "./commands/workspace.ts";
import { completionCommand } from "./completion.ts";

/** Every command, in the order of `--help` and of the reference page. */
export const commands: readonly Command[] = [
  headlessCommand,
  uiCommand,
  ...dashboardCommands,
  execCommand,
  ...listingCommands,
  ...applyCommands,
  dropCommand,
  resolveCommand,
  reviewCommand,
  prCommand,
  ...sessionCommands,
  usageCommand,
  ...controlCommands,
  ...protocolCommands,
  ...workspaceCommands,
  ...navigationCommands,
  ...setUpCommands,
  completionCommand(() => commands),
  ...customisingCommands,
  ...memoryCommands,
  ...packageCommands,
];
