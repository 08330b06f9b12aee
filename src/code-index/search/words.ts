import { stemmer } from "stemmer";

const ignored = new Set(
  (
    "a an and any are as at be been but by can code const def do does else false fn for from func function has have how " +
    "if in int into is it its let mut nil none not null of on or our param pub return returns self should so some " +
    "static than that the their them then there these they this to true var void was we what when where which while " +
    "who will with you your"
  ).split(" "),
);

/** Expands common abbreviations, so that the short and the long form have the same stem. */
const abbreviations = new Map(
  (
    "addr:address alloc:allocate arg:argument args:argument attr:attribute attrs:attribute auth:authenticate buf:buffer " +
    "calc:calculate cb:callback cfg:configuration char:character chars:character cmd:command cmp:compare col:column " +
    "conf:configuration config:configuration conn:connection ctx:context db:database del:delete desc:description " +
    "dest:destination dir:directory dirs:directory doc:document dst:destination dup:duplicate elem:element " +
    "env:environment err:error eval:evaluate exec:execute expr:expression ext:extension fmt:format folder:directory " +
    "gen:generate hdr:header idx:index impl:implement info:information init:initialize iter:iterate len:length " +
    "lib:library max:maximum mem:memory min:minimum msg:message num:number obj:object opt:option opts:option " +
    "params:parameter pkg:package pos:position prev:previous proc:process ptr:pointer recv:receive ref:reference " +
    "repo:repository req:request res:response resp:response src:source str:string temp:temporary tmp:temporary " +
    "util:utility val:value ver:version"
  )
    .split(" ")
    .map((pair) => pair.split(":") as [string, string]),
);

const stems = new Map<string, string>();

function stemOf(written: string): string {
  let stem = stems.get(written);
  if (stem === undefined) {
    const word = written.toLowerCase();
    stem = ignored.has(word)
      ? ""
      : stemmer(abbreviations.get(word) ?? word.replace(/(?<=..[lnrmt][iy])s(e[sdr]?|ing|ation)$/, "z$1"));
    if (stems.size > 100_000) stems.clear();
    // A regex match can keep its whole source text in memory, so long keys are copied.
    stems.set(written.length > 12 ? Buffer.from(written).toString() : written, stem);
  }
  return stem;
}

/** `parseHTTPHeader`, `parse_http_header` and "Parse HTTP header" have the same words. */
export function wordsIn(text: string): string[] {
  return text.match(/[A-Z]?[a-z\u00c0-\u1fff]{2,30}|[A-Z]{2,30}(?![a-z])|[\u3040-\ud7a3]{1,2}/g) ?? [];
}

export function stemsIn(text: string): string[] {
  return wordsIn(text).map(stemOf).filter(Boolean);
}

/** The term for a name of several parts. It is the same for `maxAge`, `MAX_AGE` and `max-age`. */
const compound = (name: string): string => `=${name.toLowerCase().replace(/[_-]/g, "")}`;

/** Finds the names that have several parts or a number, such as `utf8`. Their words alone would match far more. */
export function compoundsIn(text: string): string[] {
  const names = text.match(/\b_*[A-Za-z][\w-]{2,60}/g) ?? [];
  return names.filter((name) => /[a-z][A-Z]|[A-Z]{2}[a-z]{2}|[A-Za-z](\d|[_-]+[A-Za-z\d])/.test(name)).map(compound);
}
