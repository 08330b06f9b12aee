import { stemsIn } from "./words.ts";

/** Groups of near synonyms. A description may use one of them where the code uses another. */
const groups = `
create make build construct new generate produce | delete remove drop erase discard strip clear purge
get fetch retrieve obtain lookup find locate search | check verify validate test ensure assert confirm
parse decode read deserialize unmarshal interpret | serialize encode marshal dump write format stringify
convert transform turn translate map cast coerce | start begin launch spawn run execute invoke open
stop end close terminate finish halt shutdown kill exit abort cancel | error failure fault exception panic problem
send emit dispatch transmit publish deliver | show display print render output echo
add append insert push register attach | update change modify set replace edit mutate
merge combine join concatenate unite | split divide separate break tokenize | copy clone duplicate
compare equal match same | sort order rank | save store persist keep cache remember
wait sleep delay block pause | size length count number | list array sequence slice vector collection
text string | path filename file | option flag setting configuration parameter argument
escape quote sanitize | limit maximum bound cap threshold | empty blank | previous last | iterate loop walk traverse visit
reply response answer | handler callback listener hook | secret password credential token key | color colour style
compress zip gzip deflate shrink | prefix leading start | suffix trailing end | lock mutex | skip ignore exclude omit
allow permit accept | deny reject refuse forbid | ask prompt | time duration clock | url link address uri`;

let related: Map<string, Set<string>> | undefined;

export function relatedTo(stem: string): string[] {
  if (!related) {
    related = new Map();
    for (const stems of groups.split(/[|\n]/).map(stemsIn)) {
      for (const one of stems) related.set(one, new Set([...(related.get(one) ?? []), ...stems]));
    }
  }
  return [...(related.get(stem) ?? [])].filter((one) => one !== stem);
}
