import type { ReactNode } from "react";
import { Notice, WithCode } from "../ui/index.ts";

export const hintOf = (error: Error | undefined): string =>
  (error && "hint" in error && String(error.hint ?? "")) || "";

export function Refusal({ error, actions }: { error: Error; actions?: ReactNode }): ReactNode {
  return (
    <Notice tone="danger" actions={actions}>
      <p className="review-refusal">
        <WithCode text={error.message} />
      </p>
      <p className="review-refusal">
        <WithCode text={hintOf(error)} />
      </p>
    </Notice>
  );
}
