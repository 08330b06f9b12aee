/** Finds a remote's forge. No API address is guessed from a host name, since the token would go there. */
import { ProfferError } from "../base/errors.ts";
import type { Env } from "../base/programs.ts";
import { oneLine } from "../base/text.ts";
import type { Service } from "./api.ts";
import type { Forge } from "./forge.ts";
import { gitHub } from "./github.ts";
import { gitLab } from "./gitlab.ts";
import type { Address } from "./remote.ts";

const kinds = [
  {
    name: "GitHub",
    host: /^((www|ssh)\.)?github\.com$/,
    root: "https://api.github.com",
    rootIn: "GITHUB_API_URL",
    tokenIn: ["GITHUB_TOKEN", "GH_TOKEN"],
  },
  {
    name: "GitLab",
    host: /^((www|altssh)\.)?gitlab\.com$/,
    root: "https://gitlab.com/api/v4",
    rootIn: "CI_API_V4_URL",
    tokenIn: ["GITLAB_TOKEN"],
  },
] as const;
type Kind = (typeof kinds)[number];

export interface Located {
  forge: Forge;
  /** The token, if git may offer it to the remote too. */
  pushToken: string | undefined;
}

/** Returns null for a remote that is a local folder. */
function parseRemote(url: string): URL | null {
  const scpLike = /^([^/:]+):(?!\/\/)\/?(.*)$/.exec(url);
  const whole = scpLike ? `ssh://${scpLike[1]}/${scpLike[2]}` : url;
  return /^(https?|ssh|git|git\+ssh):\/\//.test(whole) && URL.canParse(whole) ? new URL(whole) : null;
}

const setIn = (env: Env, name: string): string | undefined => env[name]?.trim() || undefined;

function rootOf(kind: Kind, env: Env): URL {
  const root = setIn(env, kind.rootIn) ?? kind.root;
  if (/^https?:\/\/[^@?#\s]+$/i.test(root) && URL.canParse(root)) return new URL(root);
  const message = `${kind.rootIn} must be a URL that starts with http:// or https://, without a password or a query.`;
  throw new ProfferError("refused", message, `Set it like ${kind.root}.`);
}

/** Whether the repository at `place` is on the server of the API at `root`. */
function serves(root: URL, place: URL | null): place is URL {
  if (!place || root.hostname.replace(/^api\./, "") !== place.hostname.toLowerCase()) return false;
  return !place.protocol.startsWith("http") || (root.protocol === place.protocol && root.port === place.port);
}

function kindOf(name: string, place: URL | null, env: Env): Kind {
  const named = kinds.filter(({ rootIn }) => setIn(env, rootIn));
  const kind =
    kinds.find(({ host }) => host.test(place?.hostname.toLowerCase() ?? "")) ??
    named.find((one) => serves(rootOf(one, env), place)) ??
    named.find(({ tokenIn }) => tokenIn.some((variable) => setIn(env, variable))) ??
    named[0];
  if (kind) return kind;
  const host = place?.hostname ?? "HOST";
  const hint = `Set GITHUB_API_URL=https://${host}/api/v3 or CI_API_V4_URL=https://${host}/api/v4, or use --push-only.`;
  throw new ProfferError("refused", `The remote ${name} is on neither github.com nor gitlab.com.`, hint);
}

export function locateForge(address: Address, env: Env, signal?: AbortSignal): Located {
  const pushedTo = parseRemote(address.url);
  const place = pushedTo ?? parseRemote(address.written);
  const kind = kindOf(address.name, place, env);
  const root = rootOf(kind, env);
  const variable = kind.tokenIn.find((name) => setIn(env, name));
  const token = variable && setIn(env, variable);
  if (!token) {
    const hint = `Set ${kind.tokenIn.join(" or ")}, or use --push-only.`;
    throw new ProfferError("refused", `There is no token for ${kind.name}.`, hint);
  }
  const service: Service = { name: kind.name, root: root.href.replace(/\/+$/, ""), token, variable, signal };
  const pushToken = serves(root, pushedTo) ? token : undefined;

  // A server may live in a subfolder of its host.
  const folder = `${root.pathname.replace(/\/api\/v\d\/*$|\/+$/, "")}/`;
  const whole = place?.pathname.replace(/(\.git)?\/*$/, "") ?? "";
  const path = whole.slice(whole.startsWith(folder) ? folder.length : 1);
  const own = serves(root, place) ? path : "";
  if (kind.name === "GitLab") {
    const project = own || setIn(env, "CI_PROJECT_PATH") || setIn(env, "CI_PROJECT_ID") || path;
    if (project) return { forge: gitLab(service, project), pushToken };
    throw new ProfferError("refused", `${address.name} names no project.`, "Set CI_PROJECT_PATH=GROUP/NAME.");
  }
  const project = setIn(env, "GITHUB_REPOSITORY") ?? path;
  if (!/^[\w-][\w.-]*\/[\w.-]+$/.test(project)) {
    const message = `"${oneLine(project || address.name, 200)}" does not name a GitHub repository.`;
    throw new ProfferError("refused", message, "Set GITHUB_REPOSITORY=OWNER/NAME.");
  }
  const isFork = own.split("/").length === 2 && own.toLowerCase() !== project.toLowerCase();
  return { forge: gitHub(service, project, isFork ? own.split("/")[0] : undefined), pushToken };
}
