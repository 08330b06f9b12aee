import { type ComponentType, type ReactNode, useEffect, useState } from "react";
import { whenReachable } from "../connection.ts";
import { Loading } from "../ui/index.ts";

/** As React's `lazy`, which would hold the view and its first request back for 300 ms once its fallback has shown. */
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
