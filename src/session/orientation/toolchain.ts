/** Tells from a project's manifests how its tests run, and whether its packages are there. */
import { oneLine, parseJson, someOf } from "../../base/text.ts";

/** The files at the top level whose text is needed. */
export const manifests = ["package.json", "Makefile", "pyproject.toml"];

export interface Project {
  /** The names at the top level. Folders end with a slash. */
  names: ReadonlySet<string>;
  texts: ReadonlyMap<string, string>;
  /** The ignored paths that the run is lent. */
  lent: readonly string[];
  /** Whether the checkout has a `Gemfile.lock`, which `bundle install` writes and many libraries ignore. */
  hasBundle: boolean;
}

const packageFolders = /(^|\/)(node_modules|\.?venv|vendor(\/bundle)?|\.pnp\.cjs|deps|Pods)$/;

function packageJson({ texts }: Project): {
  scripts?: { test?: unknown };
  dependencies?: object;
  devDependencies?: object;
} {
  return Object(parseJson(texts.get("package.json") ?? ""));
}

function nodeTests(project: Project): string | undefined {
  const script = packageJson(project).scripts?.test;
  if (typeof script !== "string" || script.includes("no test specified")) return undefined;
  const locks = { "pnpm-lock.yaml": "pnpm", "yarn.lock": "yarn", "bun.lock": "bun run", "bun.lockb": "bun run" };
  const manager = Object.entries(locks).find(([name]) => project.names.has(name))?.[1] ?? "npm";
  return `\`${manager} test\` (${oneLine(script, 120)})`;
}

function pythonTests({ names, texts, lent }: Project): string | undefined {
  if (names.has("manage.py")) return "python manage.py test";
  if (!["pyproject.toml", "setup.py", "setup.cfg", "pytest.ini", "tox.ini"].some((name) => names.has(name)))
    return undefined;
  const environment = lent.find((path) => /^\.?venv$/.test(path));
  const runner = names.has("uv.lock") ? "uv run " : names.has("poetry.lock") ? "poetry run " : "";
  const usesUnittest =
    /unittest/.test(texts.get("pyproject.toml") ?? "") && !/pytest/.test(texts.get("pyproject.toml") ?? "");
  return `${environment ? `${environment}/bin/` : runner}python -m ${usesUnittest ? "unittest" : "pytest"}`;
}

function otherTests({ names, texts, hasBundle }: Project): string[] {
  const has = (name: string): boolean => names.has(name);
  const bundle = has("Gemfile") && hasBundle ? "bundle exec " : "";
  const target = /^(test|check) *:/m.exec(texts.get("Makefile") ?? "")?.[1];
  return [
    has("go.mod") && "go test ./...",
    has("Cargo.toml") && "cargo test",
    has("pom.xml") && `${has("mvnw") ? "./mvnw" : "mvn"} test`,
    (has("build.gradle") || has("build.gradle.kts")) && `${has("gradlew") ? "./gradlew" : "gradle"} test`,
    has(".rspec") ? `${bundle}rspec` : has("Rakefile") && `${bundle}rake test`,
    (has("phpunit.xml") || has("phpunit.xml.dist")) && "vendor/bin/phpunit",
    has("mix.exs") && "mix test",
    has("Package.swift") && "swift test",
    [...names].some((name) => /\.(slnx?|csproj)$/.test(name)) && "dotnet test",
    target && `make ${target}`,
    has("CMakeLists.txt") && "cmake -B build && cmake --build build && ctest --test-dir build",
  ].flatMap((command) => command || []);
}

export function testCommands(project: Project): string[] {
  const others = [pythonTests(project), ...otherTests(project)].map((command) => command && `\`${command}\``);
  return [nodeTests(project), ...others].flatMap((one) => one ?? []).slice(0, 2);
}

/** Says nothing where packages live outside the project, as those of Go, Cargo and Maven do. */
export function dependencyState(project: Project): string | undefined {
  const present = project.lent.filter((path) => packageFolders.test(path));
  const { dependencies, devDependencies } = packageJson(project);
  const lacksNode =
    Object.keys({ ...dependencies, ...devDependencies }).length > 0 &&
    !present.some((path) => /node_modules|\.pnp/.test(path));
  const parts = [
    present.length > 0 && `Dependencies are installed in ${someOf(present, 3)}.`,
    project.names.has("Gemfile") &&
      !project.hasBundle &&
      "`bundle install` has not run, so only the system's gems are there.",
    lacksNode && "The packages of package.json are not installed.",
    pythonTests(project) &&
      !present.some((path) => path.endsWith("venv")) &&
      "The project has no virtualenv of its own.",
  ];
  return parts.filter(Boolean).join(" ") || undefined;
}
