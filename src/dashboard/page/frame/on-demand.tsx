import { type ComponentType, type ReactNode, useEffect, useState } from "react";
import { whenReachable } from "../connection.ts";
import { Loading } from "../ui/index.ts";

/** Loads a view on demand. React's `lazy` would delay it by 300 ms after showing its fallback. */
export function onDemand<Props extends object>(
  load: () => Promise<{ default: ComponentType<Props> }>,
): ComponentType<Props> {
  let View: ComponentType<Props> | undefined;
  return function OnDemand(props: Props): ReactNode {
    const [settled, setSettled] = useState<{ error?: unknown }>();
    useEffect(() => {
      if (View) return setSettled({});
      whenReachable()
        .then(load)
        .then(
          (module) => {
            View = module.default;
            setSettled({});
          },
          (error) => setSettled({ error }),
        );
    }, []);
    if (settled?.error) throw settled.error;
    return View ? <View {...props} /> : <Loading />;
  };
}
