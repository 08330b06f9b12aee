import { type ReactNode, useEffect, useRef } from "react";
import { Button } from "../ui/index.ts";

/** It takes the focus, since a letter opens these dialogs and text that is typed by mistake must not confirm one. */
export function Cancel({ label = "Cancel", onClick }: { label?: string; onClick(): void }): ReactNode {
  const button = useRef<HTMLButtonElement>(null);
  useEffect(() => button.current?.focus(), []);
  return (
    <Button ref={button} onClick={onClick}>
      {label}
    </Button>
  );
}
