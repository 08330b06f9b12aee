import { type ReactNode, useEffect, useRef } from "react";
import { Button } from "../ui/index.ts";

/** A Cancel button that takes the focus. A single letter opens these dialogs, so stray typing must not confirm one. */
export function Cancel({ label = "Cancel", onClick }: { label?: string; onClick(): void }): ReactNode {
  const button = useRef<HTMLButtonElement>(null);
  useEffect(() => button.current?.focus(), []);
  return (
    <Button ref={button} onClick={onClick}>
      {label}
    </Button>
  );
}
