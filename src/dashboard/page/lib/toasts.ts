import { ApiError } from "./api.ts";
import { createStore } from "./store.ts";

export type Tone = "neutral" | "accent" | "success" | "warning" | "danger";

export interface Toast {
  id: number;
  text: string;
  tone?: Tone;
  hint?: string;
  action?: { label: string; run(): unknown };
}

const maxToasts = 3;
let lastId = 0;

export const toasts = createStore<Toast[]>([]);

/** Shows a short message in a corner. It replaces one that has the same text. */
export function toast(text: string, options: Omit<Toast, "id" | "text"> = {}): void {
  const others = toasts.get().filter((one) => one.text !== text);
  toasts.set([...others, { id: ++lastId, text, ...options }].slice(-maxToasts));
}

export function toastError(error: unknown): void {
  const hint = error instanceof ApiError ? error.hint : undefined;
  toast(error instanceof Error ? error.message : String(error), { tone: "danger", hint });
}

export const dismissToast = (id: number): void => toasts.set(toasts.get().filter((one) => one.id !== id));
