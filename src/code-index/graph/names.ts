/** Resolves unqualified names in a file, and the members of modules and namespaces. */
import { posix } from "node:path";
import { isType, step } from "../facts.ts";
import { areRelated } from "../languages.ts";
import { isConstructor, parentOf, qualifiedName, type SourceFile, type Sym } from "../source-file.ts";
import { keys } from "../store/record.ts";
import type { Members } from "./members.ts";
import { closeness, type Modules } from "./modules.ts";
import { type Evaluator, external, firstOf, found, symbolsOf, unknown, type Value } from "./value.ts";

type Container = Extract<Value, { is: "module" | "namespace" }>;

const isNamed = ({ kind, owner }: Sym): boolean => kind !== "impl" && kind !== "test" && owner === undefined;

export class Names {
  /** The lookups in progress. They stop the recursion when modules import each other. */
  readonly #inProgress = new Set<string>();

  constructor(
    private readonly resolver: Evaluator & { members: Members },
    private readonly modules: Modules,
  ) {}

  lookUp(file: SourceFile, scope: Sym | undefined, name: string): Value {
    const { modules: style, traits } = file.language;
    if (name === step.global) return { is: "namespace", name: "", from: file };
    if (style === "rust" && name === "$crate") return this.lookUp(file, undefined, "crate");
    if (style === "rust" && name === "super") return this.#superOf(file, scope) ?? external;
    for (let around = scope; around; around = parentOf(around)) {
      const value = this.#inScope(around, name, traits.includes("implicit-self"));
      if (value) return value;
    }
    const value = this.#declaredIn(file, -1, name) ?? this.#withoutImport(file, name);
    // A script without imports may use any other script's globals.
    const isScript = style === "node" && file.facts.imports.length === 0;
    return (
      value ??
      (isScript
        ? found(
            this.#topLevel(file, name).filter((one) => one.file.facts.imports.length === 0),
            true,
          )
        : undefined) ??
      external
    );
  }

  #inScope(around: Sym, name: string, implicitSelf: boolean): Value | undefined {
    if (around.kind === "module") return this.inModule(around, name);
    if (!implicitSelf || !(isType(around.kind) || around.owner !== undefined)) return undefined;
    const value = firstOf(symbolsOf(this.resolver.members.self(around)), (type) =>
      this.resolver.members.of(type, name),
    );
    // Inside a class, its name refers to the class and not to the constructor.
    return found(symbolsOf(value).filter((one) => !isConstructor(one)));
  }

  #superOf(file: SourceFile, scope: Sym | undefined): Value | undefined {
    let module = scope;
    while (module && module.kind !== "module") module = parentOf(module);
    const outer = module && parentOf(module);
    if (outer) return found([outer]);
    const above = module ? this.modules.of(file) : this.modules.above(file);
    return above && { is: "module", from: file, ...above };
  }

  /** Resolves a name that a file, or a module inside it, defines or imports. */
  #declaredIn(file: SourceFile, scope: number, name: string, fromOutside = false): Value | undefined {
    const exported = file.facts.imports.find((one) => fromOutside && one.exported && one.name === name);
    if (exported) return this.resolver.evaluate(file, exported.value);
    const own = file.named(name).filter((symbol) => symbol.parent === scope && isNamed(symbol));
    // In C, a declaration may refer to a definition in another file.
    const isShared = file.language.modules === "global" && !own.some(({ internal }) => internal);
    if (own.length > 0 && !isShared) return found(own);

    const key = `${file.path} ${scope} ${name}`;
    if (this.#inProgress.has(key)) return undefined;
    this.#inProgress.add(key);
    const imports = file.facts.imports.filter((one) => one.scope === scope && !one.exported);
    const values = (wanted: string): Value[] =>
      imports.flatMap((one) => (one.name === wanted ? this.resolver.evaluate(file, one.value) : []));
    const named = values(name).filter(({ is }) => is !== "unknown" || file.language.modules !== "rust");
    const value =
      found(named.flatMap(symbolsOf)) ??
      named[0] ??
      this.#submodule(file, scope, name) ??
      this.#samePackage(file, name) ??
      (name === "default" ? undefined : firstOf(values("*"), (all) => this.#starImported(all, name)));
    this.#inProgress.delete(key);
    return value;
  }

  #submodule(file: SourceFile, scope: number, name: string): Value | undefined {
    if (file.language.modules !== "rust" || scope >= 0) return undefined;
    const module = this.modules.submodule(this.modules.of(file).folder ?? "", name, file);
    return module && module.files[0] !== file ? { is: "module", from: file, ...module } : undefined;
  }

  #samePackage(file: SourceFile, name: string): Value | undefined {
    return file.language.modules === "namespaces" ? this.#inNamespace(file.facts.namespace, name, file) : undefined;
  }

  /** Resolves `name` through a star import of `value`, if the result is certain. */
  #starImported(value: Value, name: string): Value | undefined {
    if (value.is === "namespace") return this.#inNamespace(value.name, name, value.from);
    const member = value.is === "module" ? this.within(value, name) : this.resolver.member(value, name);
    return member?.is === "symbols" || member?.is === "module" ? member : undefined;
  }

  /** Resolves a name that a file can use without importing it. */
  #withoutImport(file: SourceFile, name: string): Value | undefined {
    switch (file.language.modules) {
      case "go":
        return this.within({ is: "module", from: file, files: this.modules.filesIn(posix.dirname(file.path)) }, name);
      case "rust": {
        const crate = this.modules.crate(name, file);
        return crate ? { is: "module", from: file, ...crate } : this.#macro(file, name);
      }
      case "namespaces": {
        const parts = file.facts.namespace.split(".");
        const outer = parts.map((_, index) => parts.slice(0, -1 - index).join("."));
        const anywhere = file.language.name === "C#" ? this.#usedGlobally(file, name) : undefined;
        const visible =
          file.language.name === "Java" ? undefined : firstOf(outer, (one) => this.#inNamespace(one, name, file));
        return visible ?? anywhere ?? { is: "namespace", name, from: file };
      }
      case "global":
        // In Ruby, the name may be a method of any class that mixes this code in.
        return this.#global(file, name) ?? (file.language.name === "Ruby" && /^[a-z]/.test(name) ? unknown : undefined);
      default:
        return undefined;
    }
  }

  /** In C#, any file can declare a global `using`. So can the project file, which the index does not read. */
  #usedGlobally(from: SourceFile, name: string): Value | undefined {
    const symbols = this.#topLevel(from, name);
    if (symbols.length === 0) return undefined;
    const used = this.resolver.catalogue
      .mentioning(step.global)
      .flatMap((file) =>
        file.facts.imports.flatMap(({ exported, value }) => (exported ? this.resolver.evaluate(file, value) : [])),
      );
    return (
      found(
        symbols.filter(({ file }) => used.some((one) => one.is === "namespace" && one.name === file.facts.namespace)),
      ) ?? found(symbols, true)
    );
  }

  /** A Rust macro's scope depends on the order of items in the crate. That is not tracked, so the nearest is used. */
  #macro(file: SourceFile, name: string): Value | undefined {
    if (/^(e?print|write|assert|debug_assert|format|panic|vec|matches)(ln|_eq|_ne)?$/.test(name)) return undefined;
    return found(
      nearest(
        this.#topLevel(file, name).filter(({ kind }) => kind === "macro"),
        file,
      ),
    );
  }

  #topLevel(file: SourceFile, name: string): Sym[] {
    return this.resolver.catalogue
      .held("", name)
      .filter((one) => isNamed(one) && areRelated(one.file.language, file.language));
  }

  #inNamespace(namespace: string, name: string, from: SourceFile): Value | undefined {
    return found(
      nearest(
        this.#topLevel(from, name).filter(({ file }) => file.facts.namespace === namespace),
        from,
      ),
    );
  }

  /** C, C++ and Ruby link by name alone. `using namespace` is not followed, so a match in a namespace is a guess. */
  #global(file: SourceFile, name: string): Value | undefined {
    const isVisible = (one: Sym): boolean =>
      !one.internal || one.file === file || /\.(h\w*|inl|ipp)$/.test(one.file.path);
    const inNamespace = (one: Sym): boolean =>
      parentOf(one)?.kind === "module" && areRelated(one.file.language, file.language);
    return (
      found(nearest(this.#topLevel(file, name).filter(isVisible), file)) ??
      (file.language.name === "C++" ? found(this.resolver.catalogue.named(name).filter(inNamespace), true) : undefined)
    );
  }

  within(container: Container, name: string): Value | undefined {
    const { from } = container;
    if (container.is === "namespace") {
      if (from.language.modules !== "namespaces") return this.#withoutImport(from, name) ?? external;
      const inner = container.name ? `${container.name}.${name}` : name;
      return this.#inNamespace(container.name, name, from) ?? { is: "namespace", name: inner, from };
    }
    const { files, folder } = container;
    if (from.language.modules === "go") {
      const key = keys.member("", name);
      const defining = files.filter(({ record, language }) => language === from.language && record.has(key));
      return found(defining.flatMap((file) => file.named(name).filter((one) => one.parent < 0 && isNamed(one))));
    }
    if (from.language.modules === "rust" && name === "super" && files[0]) return this.#superOf(files[0], undefined);
    const value = firstOf(files, (file) => this.#declaredIn(file, -1, name, true) ?? this.#ofDefault(file, name));
    const inner =
      folder !== undefined && (!value || value.is === "unknown")
        ? this.modules.submodule(folder, name, from)
        : undefined;
    if (inner) return { is: "module", from, ...inner };
    // A default import of a CommonJS file gives all its exports, and Rust exports macros at the crate root.
    return (
      value ??
      (name === "default" ? container : from.language.modules === "rust" ? this.#withoutImport(from, name) : undefined)
    );
  }

  /** Looks up a member of the value that was assigned to `module.exports`. */
  #ofDefault(file: SourceFile, name: string): Value | undefined {
    const exported = file.facts.imports.find((one) => one.name === "default");
    const value = exported && this.resolver.evaluate(file, exported.value);
    if (value?.is === "module") return firstOf(value.files, (one) => this.#declaredIn(one, -1, name, true));
    return value?.is === "symbols" ? this.#starImported(value, name) : undefined;
  }

  inModule(module: Sym, name: string): Value | undefined {
    if (module.file.language.modules !== "global") return this.#declaredIn(module.file, module.index, name);
    const members = this.resolver.catalogue.held(module.name, name);
    const wanted = `${qualifiedName(module)}.${name}`;
    return found(
      members.filter(
        (one) => `.${wanted}`.endsWith(`.${qualifiedName(one)}`) || qualifiedName(one).endsWith(`.${wanted}`),
      ),
    );
  }
}

/** When several definitions have a body, such as one for each platform, keeps those in the closest folder. */
function nearest(symbols: Sym[], from: SourceFile): Sym[] {
  const near = ({ file }: Sym): number => (file === from ? 1000 : closeness(file.path, from.path));
  const competes = ({ declared, kind, file }: Sym): boolean =>
    !declared && (!isType(kind) || file.language.name === "Java");
  const best = Math.max(...symbols.filter(competes).map(near));
  return symbols.filter((one) => !competes(one) || near(one) === best);
}
