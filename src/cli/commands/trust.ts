/** `proffer trust`: shows what in a checkout needs trust, and grants or revokes it. */
import { realpathSync } from "node:fs";
import { join, relative } from "node:path";
import { messageOf, ProfferError } from "../../base/errors.ts";
import { byteSize, oneLine } from "../../base/text.ts";
import { foldersDownTo } from "../../customising/touched-paths.ts";
import { sharedEntries } from "../../mcp-client/sources.ts";
import { findFolders } from "../../settings/folders.ts";
import { parseJsonFile } from "../../settings/json-file.ts";
import {
  type Content,
  checkoutAround,
  grantTrust,
  hasProjectFolder,
  projectFolder,
  readContent,
  revokeTrust,
  type Subject,
  standingOf,
  trustedSetUp,
} from "../../settings/trust.ts";
import { print, printNote, printTable } from "../../terminal/print.ts";
import type { Invocation } from "../command.ts";

interface Part {
  subject: Subject;
  title: string;
  content: Content;
  details: string[][];
}

const standings = {
  trusted: "is trusted, until any of this changes",
  changed: "has changed since you trusted it",
  untrusted: "is not trusted",
};

function settingRows(folder: string, content: Content): string[][] {
  const { values } = parseJsonFile(`${folder}/settings.json`, content.get("settings.json") ?? Buffer.alloc(0));
  return Object.entries(values).map(([name, value]) => ["setting", oneLine(name), JSON.stringify(value)]);
}

/** A broken `.mcp.json` starts no server, so the user may still trust the rest of the set-up. */
function serverRows(root: string, content: Content): string[][] {
  try {
    const servers = Object.entries(sharedEntries(join(root, ".mcp.json"), content.get(".mcp.json") ?? Buffer.alloc(0)));
    return servers.map(([name, entry]) => ["server", oneLine(name), JSON.stringify(entry)]);
  } catch (error) {
    printNote(`Not read: ${messageOf(error)}`);
    return [];
  }
}

export function trust({ cwd, env, flags }: Invocation): number | undefined {
  const folders = findFolders(env);
  const root = checkoutAround(cwd);
  if (!root) throw new ProfferError("usage", `${cwd} is not in a git repository.`, "Change to the checkout to trust.");
  const folder = `${root}/${projectFolder}`;
  if (flags.check && flags.revoke)
    throw new ProfferError("usage", "--check changes nothing, and --revoke does.", "Pass one of them.");
  if (flags.revoke) {
    revokeTrust(root, folders);
    return void print(`${folder} is not trusted. Nor are this checkout's MCP servers and agents.`);
  }
  const own = hasProjectFolder(root, folders) ? readContent(root) : new Map<string, Buffer>();
  const setUp = trustedSetUp(root, folders);
  const nested = foldersDownTo(root, relative(root, realpathSync.native(cwd)))
    .slice(1)
    .map((subfolder) => ({ subfolder, ...trustedSetUp(root, folders, subfolder) }));
  const all: Part[] = [
    { subject: "folder", title: folder, content: own, details: settingRows(folder, own) },
    {
      subject: "set-up",
      title: `The set-up of ${root}`,
      content: setUp.content,
      details: serverRows(root, setUp.content),
    },
    ...nested.map(({ subfolder, content }) => ({
      ...{ subject: { subfolder }, content, details: [] },
      title: `The set-up of ${oneLine(join(root, subfolder))}`,
    })),
  ];
  for (const problem of [setUp, ...nested].flatMap(({ unreadable }) => [...unreadable.values()]))
    printNote(`Not read: ${problem}`);
  const parts = all.filter(({ content }) => content.size > 0);
  if (parts.length === 0)
    return void print(`Nothing in ${folder} needs trust, and there is no other set-up that does.`);
  let status = 0;
  for (const { subject, title, content, details } of parts) {
    printTable([...[...content].map(([path, bytes]) => ["file", oneLine(path), byteSize(bytes.length)]), ...details]);
    if (!flags.check) grantTrust(root, content, folders, subject);
    const standing = standingOf(root, content, folders, subject);
    print(`${title} ${standings[standing]}.`);
    if (standing !== "trusted") status = 1;
  }
  return status;
}
