/** What the model would otherwise spend its first turns on finding out. It follows the first task. */
import { networkInterfaces } from "node:os";
import { join } from "node:path";
import { together } from "../../base/concurrency.ts";
import { attempt, bytesOf, entryAt } from "../../base/files.ts";
import { exactLine, oneLine, someOf } from "../../base/text.ts";
import { showPath } from "../../git/paths.ts";
import { diffTrees } from "../../git/trees.ts";
import { registriesPreset } from "../../network/hosts.ts";
import { accessOf } from "../../settings/context.ts";
import type { Settings } from "../../settings/settings.ts";
import { rawGit } from "../../workspace/private-git.ts";
import type { Workspace } from "../backends/workspace.ts";
import { entriesInIndex, listFiles, textsOf } from "./files.ts";
import { describeLayout } from "./layout.ts";
import { mentionsIn, possiblePaths } from "./mentions.ts";
import { filesToSearch, namedCode } from "./named-code.ts";
import { dependencyState, manifests, type Project, testCommands } from "./toolchain.ts";

export interface Orientation {
  text: string;
  /** The files whose lines it shows. */
  paths: string[];
}

const maxManifestBytes = 200_000;

async function describeHistory({ slot, snapshot, plan }: Workspace): Promise<string> {
  const { pinned, commit } = snapshot.baseline;
  if (!pinned) return "There are no commits yet.";
  const git = rawGit(slot);
  const [subjects, dirty] = await together([
    git.text(["log", "-3", "--format=%s", pinned]),
    commit === pinned ? [] : diffTrees(git, pinned, commit),
  ]);
  const { base } = plan.context.settings;
  const branch = /^ref: refs\/heads\/(.+)/.exec(bytesOf(join(plan.repository.gitDir, "HEAD")).toString())?.[1];
  const place = base ? `At ${pinned.slice(0, 7)}` : branch ? `Branch ${oneLine(branch, 60)}` : "No branch";
  const changed = someOf(
    dirty.map(({ path }) => oneLine(showPath(path), 60)),
    6,
  );
  const state = changed ? `; the user's uncommitted work, which is in your HEAD: ${changed}` : ", clean";
  return `${place}${state}. Last commits: ${subjects
    .split("\n")
    .map((one) => oneLine(one, 60))
    .join(" | ")}`;
}

/** As in a container without a network. Where the interfaces cannot be listed, it may well have one. */
const isOffline = (): boolean =>
  attempt(() =>
    Object.values(networkInterfaces())
      .flat()
      .every((address) => address?.internal),
  ) ?? false;

const describeCheck = ({ verify }: Settings): string | undefined =>
  verify && `When you are done, proffer checks with \`${exactLine(verify, 200)}\`.`;

function describeNetwork({ noNetwork, allowHosts }: Settings): string {
  const hosts = allowHosts?.map((host) => (host === registriesPreset ? "the package registries" : host));
  const open = hosts?.length ? `closed but for ${someOf(hosts, 20)}` : hosts ? "closed" : "open";
  return `The network is ${noNetwork || isOffline() ? "closed" : open}.`;
}

/** What another agent cannot find out by looking at the files. It is empty for a plain run. */
export function describeTerms({ plan: { context } }: Workspace): string {
  const { settings } = context;
  const isNarrowed = settings.noNetwork || settings.allowHosts;
  return [describeCheck(settings), isNarrowed && describeNetwork(settings)].filter(Boolean).join(" ");
}

function describeCommands({ plan }: Workspace, project: Project): string {
  const { settings } = plan.context;
  const { verify, setup } = settings;
  const mayRun = accessOf(settings) === "full";
  const tests = testCommands(project);
  return [
    describeCheck(settings),
    mayRun && !verify && tests.length > 0 && `Test with ${tests.join(" or ")}.`,
    mayRun && (setup ? `\`${exactLine(setup, 80)}\` has set up your copy.` : dependencyState(project)),
    describeNetwork(settings),
  ]
    .filter(Boolean)
    .join(" ");
}

/** Without `showsCode` it only describes the repository. */
export async function orient(workspace: Workspace, task: string, showsCode: boolean): Promise<Orientation> {
  const { slot, snapshot, plan } = workspace;
  const git = rawGit(slot);
  const mentions = mentionsIn(showsCode ? task : "");
  const total = entriesInIndex(join(plan.repository.gitDir, "index"));
  const named = mentions.files.flatMap(({ path }) => [
    ...possiblePaths(path),
    ...possiblePaths(plan.repository.subfolder + path).slice(0, 1),
  ]);
  const [listing, history] = await together([
    listFiles(git, snapshot.baseline.rawTree, total, named),
    describeHistory(workspace),
  ]);
  const { files } = listing;
  const wanted = files.filter(({ path, size }) => manifests.includes(path) && size <= maxManifestBytes);
  const searched = filesToSearch(mentions, files);
  const texts = await textsOf(git, plan.repository.root, [...new Set([...wanted, ...searched])]);
  const hasBundle = entryAt(join(plan.repository.root, "Gemfile.lock")) !== undefined;
  const project = { names: new Set(files.map(({ path }) => path)), texts, lent: workspace.lent, hasBundle };
  const code = namedCode(mentions, searched, new Map(searched.map(({ path }) => [path, texts.get(path) ?? ""])));
  const lines = [...describeLayout(listing), describeCommands(workspace, project), history, code.text];
  return { text: ["About the repository:", ...lines].filter(Boolean).join("\n").toWellFormed(), paths: code.paths };
}
