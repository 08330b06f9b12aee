/** The preset `registries`: the hosts that package managers download from, and the user's own mirrors of them. */
import { readFileSync } from "node:fs";
import { join } from "node:path";
import { attempt } from "../base/files.ts";
import type { Env } from "../base/programs.ts";

/** Hosts that are there only for publishing are left out, and so are general ones such as github.com. */
export const publicHosts = [
  ...["registry.npmjs.org", "registry.yarnpkg.com", "repo.yarnpkg.com", "jsr.io", "npm.jsr.io"],
  ...["pypi.org", "files.pythonhosted.org"],
  ...["index.crates.io", "static.crates.io"],
  ...["proxy.golang.org", "sum.golang.org"],
  ...["repo.maven.apache.org", "repo1.maven.org", "maven.google.com", "dl.google.com"],
  ...["plugins.gradle.org", "plugins-artifacts.gradle.org"],
  ...["rubygems.org", "index.rubygems.org"],
  ...["api.nuget.org", "globalcdn.nuget.org"],
  ...["repo.hex.pm", "builds.hex.pm"],
];

const mirrorVariables =
  /^(npm_config_(.+:)?registry|YARN_(NPM_REGISTRY_SERVER|REGISTRY)|COREPACK_NPM_REGISTRY|(PIP|UV)_(EXTRA_)?INDEX_URL|UV_(DEFAULT_)?INDEX|GOPROXY|CARGO_REGISTRIES_\w+_INDEX)$/i;

/** Each file, with the parts of it that name a mirror. A project's files are not among them, since anyone may write those. */
function mirrorFiles(home: string, env: Env): Array<[path: string, part: RegExp]> {
  const config = env.XDG_CONFIG_HOME || join(home, ".config");
  const macConfig = join(home, "Library/Application Support");
  const pipFiles = [
    ...[env.PIP_CONFIG_FILE, "/etc/pip.conf", join(home, ".pip/pip.conf")],
    ...[config, macConfig].map((folder) => join(folder, "pip/pip.conf")),
  ];
  const each = (paths: Array<string | undefined>, part: RegExp): Array<[string, RegExp]> =>
    paths.flatMap((path) => (path?.startsWith("/") ? [[path, part]] : []));
  return [
    ...each([env.NPM_CONFIG_USERCONFIG, join(home, ".npmrc")], /^[ \t]*(@\S+:)?registry[ \t]*=.*/gm),
    ...each([join(home, ".yarnrc"), join(home, ".yarnrc.yml")], /^[ \t]*(registry|npmRegistryServer:) .*/gm),
    ...each(pipFiles, /^[ \t]*(extra[-_])?index[-_]url[ \t]*[=:].*(\r?\n[ \t]+http.*)*/gm),
    ...each([join(config, "uv/uv.toml")], /^[ \t]*((extra-)?index-)?url[ \t]*=.*/gm),
    ...each([join(env.CARGO_HOME || join(home, ".cargo"), "config.toml")], /^[ \t]*(registry|index)[ \t]*=.*/gm),
    ...each([join(config, "go/env"), join(macConfig, "go/env")], /^GOPROXY=.*/gm),
    ...each([join(home, ".m2/settings.xml")], /<url>[^<]*/g),
    ...each([join(home, ".bundle/config")], /(?<=^BUNDLE_MIRROR__\S+ ).*/gm),
    ...each([join(home, ".nuget/NuGet/NuGet.Config")], /value="[^"]*index\.json"/g),
  ];
}

/** Host names and URLs. */
export function registryHosts(home: string, env: Env): string[] {
  const inVariables = Object.entries(env).flatMap(([name, value = ""]) => (mirrorVariables.test(name) ? value : []));
  const inFiles = mirrorFiles(home, env).flatMap(([path, part]) => {
    const text = attempt(() => readFileSync(path, "utf8")) ?? "";
    return text.replace(/^\uFEFF|<!--.*?-->/gs, "").match(part) ?? [];
  });
  return [
    ...publicHosts,
    ...[...inVariables, ...inFiles].flatMap((text) => text.match(/https?:\/\/[^\s"',|]+/g) ?? []),
  ];
}
