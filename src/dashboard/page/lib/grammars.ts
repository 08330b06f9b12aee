import type { HLJSApi } from "highlight.js";
import { useEffect, useState } from "react";

let loaded: HLJSApi | undefined;

/** Loads the grammars for syntax colours. Until they have arrived, or if they fail to, code is shown plain. */
export function useGrammars(): HLJSApi | undefined {
  const [grammars, setGrammars] = useState(loaded);
  useEffect(() => {
    if (loaded) return setGrammars(loaded);
    import("highlight.js/lib/common").then(
      (module) => {
        loaded = module.default;
        setGrammars(loaded);
      },
      () => {},
    );
  }, []);
  return grammars;
}
