import { step } from "../facts.ts";

const words = (list: string): Set<string> => new Set(list.split(" "));

/** Wrapper types, which are treated as having the members of their first type argument. */
const wrappers = words(
  "Annotated Arc Awaitable Box Cell ClassVar Cow Final Lazy Mutex MutexGuard NonNullable Nullable Omit Option " +
    "Optional Partial Pick Pin Promise Rc Readonly Ref RefCell RefMut Required Result RwLock Task Type ValueTask " +
    "optional shared_ptr type unique_ptr weak_ptr",
);
/** Collection types, whose last type argument is the element type. */
const collections = words(
  "Array ArrayList BTreeMap BTreeSet Collection Deque Dict Dictionary HashMap HashSet ICollection IEnumerable IList " +
    "Iterable Iterator LinkedList List Map Mapping MutableMapping Queue ReadonlyArray Record Sequence Set Stream Vec " +
    "VecDeque deque dict list set span vector",
);
const anything = words("any Any auto dynamic interface mixed object Object unknown var _");
const nothing = words("None null undefined void");
const decoration =
  /^(?:[\s:&*?^]|->|\.\.\.|'\w+\s|@\w+\s|(?:const|mut|dyn|impl|struct|enum|class|union|readonly|typeof|typename|final|extends|implements|volatile)\s)+/;

/** Splits at `separators`, but not inside brackets. */
function split(text: string, separators: string): string[] {
  const parts = [""];
  let depth = 0;
  for (const character of text.replace(/[-=]>/g, "→")) {
    if ("<[({".includes(character)) depth++;
    else if (">])}".includes(character)) depth--;
    if (depth === 0 && separators.includes(character)) parts.push("");
    else parts[parts.length - 1] += character;
  }
  return parts.map((part) => part.trim()).filter(Boolean);
}

/** Converts a written type to steps: `Option<&a::B>` gives a, B. Returns undefined if it names no specific type. */
export function typeSteps(written: string): string[] | undefined {
  if (/^\w+$/.test(written)) return anything.has(written) ? undefined : [written];
  if (written.length > 400) return undefined;
  const choices = split(written.replace(decoration, "").replace(/^["'](.*)["']$/, "$1"), "|");
  const [text, another] = choices.filter((one) => !nothing.has(one));
  if (!text || another) return undefined;
  const listOf = (element: string): string[] => [...(typeSteps(element) ?? [step.unknown]), step.listOf];

  // Of a Go function's results, the first is taken as the value.
  if (text.startsWith("(") && text.endsWith(")")) {
    return typeSteps(split(text.slice(1, -1), ",")[0]?.replace(/^\w+\s+/, "") ?? "");
  }
  const element = /^(?:map)?\[[^\]]*\](.+)$|^(.+)\[\]$|^\[([^;,]+)(?:;.*)?\]$/s.exec(text)?.slice(1).find(Boolean);
  if (element) return listOf(element);

  const [, path, inside] =
    /^(\\?[\p{ID_Continue}$]+(?:(?:\.|::|\\)[\p{ID_Continue}$]+)*)\s*(?:[<[](.*)[>\]])?/su.exec(text) ?? [];
  if (!path) return undefined;
  const steps = path.split(/\.|::|\\/).map((name) => name || step.global);
  const name = steps.at(-1) ?? "";
  const given = split(inside ?? "", ",").filter((one) => !/^'\w+$/.test(one));
  if (given[0] && (wrappers.has(name) || (name === "Union" && given[1] === "None"))) return typeSteps(given[0]);
  if (given[0] && collections.has(name)) return listOf(given.at(-1) ?? "");
  return anything.has(name) || name === "Union" ? undefined : steps;
}
