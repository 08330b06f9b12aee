/** Finds the files that an import statement means. */
import { posix } from "node:path";
import { parse as parseJsonc } from "jsonc-parser";
import type { Codebase } from "../codebase.ts";
import { addTo } from "../lists.ts";
import type { SourceFile } from "../source-file.ts";

const { basename, dirname, join } = posix;

export interface Module {
  files: SourceFile[];
  /** Where its submodules are, in languages that have them. */
  folder?: string;
}

/** The fields that proffer reads from package.json and tsconfig.json. */
interface NodeManifest {
  name?: unknown;
  main?: unknown;
  extends?: unknown;
  compilerOptions?: { baseUrl?: unknown; paths?: Record<string, unknown> };
}

const scriptEndings = [".ts", ".tsx", ".js", ".jsx", ".mts", ".mjs", ".cts", ".cjs", ".d.ts"];
const textOf = (value: unknown): string | undefined => (typeof value === "string" ? value : undefined);
const ancestors = (path: string): string[] =>
  dirname(path) === path ? [] : [dirname(path), ...ancestors(dirname(path))];

/** How many folders two paths share from the root. */
export function closeness(one: string, other: string): number {
  let shared = 0;
  for (let at = 0; at < one.length && one[at] === other[at]; at++) if (one[at] === "/") shared++;
  return shared;
}

export class Modules {
  readonly #folders = new Map<string, SourceFile[]>();
  readonly #manifests = new Map<string, NodeManifest>();
  #packages: Map<string, string> | undefined;
  #pythonRoots: Map<string, string[]> | undefined;

  constructor(private readonly codebase: Codebase) {}

  filesIn(folder: string): SourceFile[] {
    if (this.#folders.size === 0) {
      for (const file of this.codebase.files) addTo(this.#folders, dirname(file.path), file);
    }
    return this.#folders.get(folder) ?? [];
  }

  /** Resolves an import. Returns undefined if the module is not in the repository. */
  imported(source: string, from: SourceFile): Module | undefined {
    const { modules } = from.language;
    if (modules === "python") return this.#python(source, from);
    if (modules === "go") return this.#go(source);
    const file = this.#script(source, from);
    return file && { files: [file] };
  }

  /** Returns the module that a Python or Rust file defines. */
  of(file: SourceFile): Module {
    const isRoot = /(^|\/)(__init__\.pyi?|(mod|lib|main|build)\.rs|(tests|examples|benches|bin)\/[^/]+\.rs)$/.test(
      file.path,
    );
    return { files: [file], folder: isRoot ? dirname(file.path) : file.path.replace(/\.\w+$/, "") };
  }

  submodule(folder: string, name: string, from: SourceFile): Module | undefined {
    const path = join(folder, name);
    const endings =
      from.language.modules === "rust" ? [".rs", "/mod.rs"] : ["/__init__.py", ".py", "/__init__.pyi", ".pyi"];
    const file = this.#first(endings.map((ending) => join(path + ending)));
    // A folder can be a Python package without an `__init__.py`.
    const isPackage = from.language.modules === "python" && this.filesIn(path).some(({ path }) => path.endsWith(".py"));
    return file || isPackage ? { files: file ? [file] : [], folder: path } : undefined;
  }

  /** Resolves Rust's `super` at the top level of a file. */
  above(file: SourceFile): Module | undefined {
    const folder = dirname(file.path.replace(/\/mod\.rs$/, ""));
    const found = this.#first([`${folder}.rs`, ...["mod.rs", "lib.rs", "main.rs"].map((name) => join(folder, name))]);
    return found && { files: [found], folder };
  }

  /** The root of a Rust crate: the named one, or the one that `from` is in. */
  crate(name: string, from: SourceFile): Module | undefined {
    const folder = this.#packageFolders().get(`Cargo.toml ${name}`);
    const own = (): string[] => ancestors(from.path).flatMap((one) => [join(one, "lib.rs"), join(one, "main.rs")]);
    const isRoot = name === "crate" && /(^|\/)(main|lib|(tests|examples|benches|bin)\/[^/]+)\.rs$/.test(from.path);
    const file = isRoot
      ? from
      : this.#first(name === "crate" ? own() : folder ? [join(folder, "src/lib.rs"), join(folder, "lib.rs")] : []);
    return file && this.of(file);
  }

  #first(paths: string[]): SourceFile | undefined {
    return this.codebase.file(paths.find((path) => this.codebase.file(path)) ?? "");
  }

  #json(path: string): NodeManifest {
    const manifest = this.#manifests.get(path) ?? Object(parseJsonc(this.codebase.manifestText(path)));
    this.#manifests.set(path, manifest);
    return manifest;
  }

  /** The folder of each package in the repository, by its kind of manifest and its name. */
  #packageFolders(): Map<string, string> {
    this.#packages ??= new Map(
      [...this.codebase.manifests]
        .sort((a, b) => b.length - a.length)
        .map((path) => {
          const kind = basename(path);
          const line =
            kind === "go.mod" ? /^\s*module\s+"?([^\s"]+)/m : /^\[package\](?:(?!\n\[)[\s\S])*?^name\s*=\s*"([^"]+)"/m;
          const name = kind.endsWith(".json")
            ? textOf(this.#json(path).name)
            : line.exec(this.codebase.manifestText(path))?.[1];
          return [`${kind} ${kind === "Cargo.toml" ? name?.replaceAll("-", "_") : name}`, dirname(path)];
        }),
    );
    return this.#packages;
  }

  /** The package that `source` starts with, and the path below it. */
  #inPackage(kind: string, source: string): { folder: string; rest: string } | undefined {
    for (const name of [source, ...ancestors(source)]) {
      const folder = this.#packageFolders().get(`${kind} ${name}`);
      if (folder) return { folder, rest: source.slice(name.length + 1) };
    }
    return undefined;
  }

  #go(source: string): Module | undefined {
    const found = this.#inPackage("go.mod", source);
    const folder = found ? join(found.folder, found.rest) : source.includes(".") ? join("vendor", source) : "";
    const files = this.filesIn(folder).filter(({ path }) => path.endsWith(".go"));
    return files.length > 0 ? { files } : undefined;
  }

  #python(source: string, from: SourceFile): Module | undefined {
    const dots = /^\.*/.exec(source)?.[0].length ?? 0;
    const path = source.slice(dots).replaceAll(".", "/");
    if (dots > 0) return this.submodule(join(dirname(from.path), "../".repeat(dots - 1), "."), path || ".", from);
    const near = (folder: string): number => closeness(`${folder}/`, from.path);
    const roots = this.#rootsOf(source.split(".")[0] ?? "").toSorted(
      (a, b) => near(b) - near(a) || a.length - b.length,
    );
    // `import json` does not refer to a standalone file such as `tools/json.py` in another folder.
    const reaches = (root: string, { files }: Module): boolean =>
      from.path.startsWith(`${root}/`) ||
      /^\.$|(^|\/)(src|lib)$/i.test(root) ||
      path.includes("/") ||
      /__init__/.test(files[0]?.path ?? "");
    for (const root of roots) {
      const module =
        this.submodule(root, path, from) ?? (path.includes("/") ? undefined : { files: [], folder: join(root, path) });
      if (module && reaches(root, module)) return module;
    }
    return undefined;
  }

  /** Returns the folders that contain a module or package `name` and are not packages themselves. */
  #rootsOf(name: string): string[] {
    if (!this.#pythonRoots) {
      this.#pythonRoots = new Map();
      const seen = new Set<string>();
      for (const { path, language } of this.codebase.files) {
        if (language.modules !== "python") continue;
        for (let one = path.replace(/\.pyi?$/, ""); one !== "." && !seen.has(one); one = dirname(one)) {
          seen.add(one);
          if (dirname(one) !== "." && this.codebase.file(join(dirname(one), "__init__.py"))) continue;
          addTo(this.#pythonRoots, basename(one), dirname(one));
        }
      }
    }
    return this.#pythonRoots.get(name) ?? [];
  }

  #scriptAt(path: string): SourceFile | undefined {
    const stem = path.replace(/\.[cm]?jsx?$|\/$/, "");
    for (const base of [stem, join(stem, "index")]) {
      const file = this.#first([path, ...scriptEndings.map((ending) => base + ending)]);
      if (file) return file;
    }
    return undefined;
  }

  #entryOf(folder: string): SourceFile | undefined {
    const manifest = join(folder, "package.json");
    const main = (this.codebase.manifests.has(manifest) && textOf(this.#json(manifest).main)) || "index";
    const guesses = [main.replace(/^(\.\/)?(dist|build|lib|out)\//, "src/"), main, "src/index"];
    return guesses.map((one) => this.#scriptAt(join(folder, one))).find(Boolean);
  }

  #script(source: string, from: SourceFile): SourceFile | undefined {
    if (source.startsWith(".")) {
      const path = join(dirname(from.path), source);
      return this.#scriptAt(path) ?? (path.startsWith("..") ? undefined : this.#entryOf(path));
    }
    for (const config of ancestors(from.path).flatMap((one) => [
      join(one, "tsconfig.json"),
      join(one, "jsconfig.json"),
    ])) {
      const found = this.codebase.manifests.has(config) && this.#aliased(source, config);
      if (found) return found;
    }
    const { folder, rest } = this.#inPackage("package.json", source) ?? {};
    if (!folder) return undefined;
    return rest
      ? (this.#scriptAt(join(folder, "src", rest)) ?? this.#scriptAt(join(folder, rest)))
      : this.#entryOf(folder);
  }

  /** Follows `paths` and `baseUrl` of a tsconfig.json, and of those that it extends. */
  #aliased(source: string, config: string, depth = 0): SourceFile | undefined {
    const { compilerOptions: options, extends: extended } = this.#json(config);
    const baseUrl = textOf(options?.baseUrl);
    const targets = Object.entries(options?.paths ?? {}).flatMap(([pattern, replacements]) => {
      const [before = "", after] = pattern.split("*");
      if (after === undefined ? source !== before : !source.startsWith(before) || !source.endsWith(after)) return [];
      const middle = source.slice(before.length, source.length - (after?.length ?? 0));
      return [replacements].flat().flatMap((one) => textOf(one)?.replace("*", () => middle) ?? []);
    });
    if (baseUrl !== undefined) targets.push(source);
    const file = targets.map((one) => this.#scriptAt(join(dirname(config), baseUrl ?? ".", one))).find(Boolean);
    // If it extends several files, the last one takes precedence.
    const parents = depth < 5 ? [extended].flat().slice(-3).reverse() : [];
    return parents.reduce<SourceFile | undefined>((found, one) => {
      const parent = textOf(one)?.replace(/(\.json)?$/, ".json");
      return found || !parent?.startsWith(".")
        ? found
        : this.#aliased(source, join(dirname(config), parent), depth + 1);
    }, file);
  }
}
