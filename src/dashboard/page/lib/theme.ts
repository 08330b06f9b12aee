import { readStored, useMedia, writeStored } from "./hooks.ts";
import { createStore, useStore } from "./store.ts";

export type ThemeChoice = "system" | "light" | "dark";

interface Theme {
  choice: ThemeChoice;
  shown: "light" | "dark";
  choose(choice: ThemeChoice): void;
}

const chosen = createStore(readStored<ThemeChoice>("theme", "system"));

function choose(choice: ThemeChoice): void {
  writeStored("theme", choice);
  chosen.set(choice);
}

export function useTheme(): Theme {
  const choice = useStore(chosen);
  const ofSystem = useMedia("(prefers-color-scheme: dark)") ? "dark" : "light";
  return { choice, shown: choice === "light" || choice === "dark" ? choice : ofSystem, choose };
}
