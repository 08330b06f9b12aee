/** Recognises a command that failed on the sandbox, so that the model stops trying and the user learns what allows it. */
import { constants } from "node:fs";
import { dirname, join } from "node:path";
import { canAccess, existing, isWithin } from "../base/files.ts";
import type { Confinement } from "../sandbox/spawn.ts";

export interface Denial {
  /** One line for the model. */
  note: string;
  /** What the user can do about it. */
  advice: string;
}

const refusal =
  /permission denied|read-only file system|operation not permitted|\bE(ACCES|ROFS|PERM)\b|access to .* is denied/i;
/** The `namespace` tier covers a hidden folder with an empty one. */
const absent = /no such file|\bENOENT\b/i;
const offline =
  /network is unreachable|could not resolve|failure in name resolution|\b(ENETUNREACH|ENOTFOUND|EAI_AGAIN)\b|UnknownHostException/i;
/** As curl, Node, libpq, Go and others word a connection to a port of this machine that failed. */
const notConnected = /connection refused|ECONNREFUSED|(failed to|could not|couldn't|can't) connect/i;
const loopbackPort = /(?:localhost|127\.0\.0\.1|::1)[\])"']*,?(?::| port |\W+port=)(\d{2,5})\b/;
const unauthorised = /\b(E?40[13]|unauthori[sz]ed|forbidden|authentication)\b/i;
const absolutePath = /(?<=^|[\s'"‘`(=])\/[^\s'"’`:,)]+/g;
const maxPaths = 50;

function nearestExisting(path: string): { found: string; real: string } {
  const [found] = existing([path]);
  if (found) return { found, real: found };
  const above = nearestExisting(dirname(path));
  return { found: above.found, real: join(above.real, path.slice(dirname(path).length)) };
}

function pathDenial(line: string, { policy, tier }: Confinement, checkout: string): Denial | undefined {
  const paths = (line.match(absolutePath) ?? []).slice(-maxPaths).map(nearestExisting);
  const hidden = paths.find(({ real, found }) => real === found && policy.hidden.some((one) => isWithin(real, one)));
  if (hidden) {
    return {
      note: `The sandbox hides ${hidden.real}. Do without it.`,
      advice: `A command needed ${hidden.real}, which the sandbox hides. To give it a credential in a variable, list that in the setting \`passEnv\`.`,
    };
  }
  if (!refusal.test(line)) return undefined;
  // The line may start with the program's own path, so the last one is what it tried to write.
  const target = paths.at(-1);
  const own = [...policy.writable, ...(tier.name === "namespace" ? ["/tmp", "/dev/shm"] : [])];
  const mounted = tier.name === "namespace" && !/read-only|EROFS/i.test(line) ? (policy.view?.mounts ?? []) : [];
  const isOwn = (path: string): boolean =>
    [...own, ...mounted.map((mount) => mount.target)].some((one) => isWithin(path, one));
  if (!target || isOwn(target.real) || /^\/(proc|sys|dev)\//.test(target.real)) return undefined;
  // The user could not write there either.
  if (!canAccess(target.found, constants.W_OK)) return undefined;
  const blocked = `The sandbox blocks writing to ${target.real}.`;
  const allowed = isWithin(target.real, checkout)
    ? "No setting lets a run write to your checkout."
    : `To allow that, list ${target.found === "/" ? target.real : target.found} in the setting \`writable\`.`;
  return { note: `${blocked} Write in the project, $TMPDIR or $HOME.`, advice: `${blocked} ${allowed}` };
}

/** A run's loopback is its own, so such a connection never comes to the proxy, which would name it. */
function closedPortIn(output: string, listed: ReadonlyArray<{ port: number }>): number | undefined {
  const lines = output.split("\n").filter((line) => notConnected.test(line));
  const ports = lines.map((line) => Number(loopbackPort.exec(line)?.[1]));
  return ports.find((port) => port && !listed.some((one) => one.port === port));
}

/** `output` is that of a command that failed. `checkout` is the path of the user's files, which are never writable. */
export function denialIn(output: string, confinement: Confinement, checkout: string): Denial | undefined {
  const { tier, policy, emptied = [] } = confinement;
  const lines = tier.name === "off" ? [] : output.split("\n").filter((line) => refusal.test(line) || absent.test(line));
  for (const line of lines.slice(-maxPaths)) {
    const denial = pathDenial(line, confinement, checkout);
    if (denial) return denial;
  }
  if (policy.noNetwork && offline.test(output)) {
    return {
      note: "The sandbox has no network. Work with what is installed.",
      advice: "A command needed the network. To allow that, leave out --no-network and the setting `noNetwork`.",
    };
  }
  if (policy.network && offline.test(output)) {
    return {
      note: "Only the allowed hosts can be reached, and only through the proxy in $HTTPS_PROXY.",
      advice:
        "A command may have tried the network without the proxy. See docs/guides/network.md for the programs that do.",
    };
  }
  const port = policy.network && closedPortIn(output, policy.network.gate.loopback);
  if (port) {
    return {
      note: `Port ${port} of the user's machine is not allowed. Only a server that this run starts can be reached there.`,
      advice: `A command could not connect to port ${port}. If a server of yours is there, pass --allow-host localhost:${port}.`,
    };
  }
  const words = new Set(output.match(/\w+/g));
  const isRegistrys = (name: string): boolean =>
    /NPM|NODE_AUTH|YARN|PIP|UV_|POETRY|CARGO|BUNDLE|NUGET|MAVEN|GRADLE|REGISTRY|ARTIFACT|NEXUS/i.test(name);
  const isRefused = unauthorised.test(output) && /registry|index|feed|npm|yarn|pip\b/i.test(output);
  const names = emptied.filter((name) => words.has(name) || (isRefused && isRegistrys(name))).join(", ");
  if (!names) return undefined;
  return {
    note: `The sandbox has emptied the credential in ${names}. Do without it.`,
    advice: `A command may have needed ${names}, which runs get empty. To pass the value, list the name in the setting \`passEnv\`.`,
  };
}
