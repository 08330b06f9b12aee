import { useState } from "react";
import type { Entry, SessionState, SessionUpdate, Stretch } from "../../session/shapes.ts";
import { type ApiError, get } from "../lib/api.ts";
import { useStream } from "../lib/stream.ts";

export interface Shown extends Stretch {
  state: SessionState;
}

export const sessionApi = (session: string): string => `/api/sessions/${encodeURIComponent(session)}`;

const isSettled = (entry: Entry): boolean =>
  entry.kind !== "call" || entry.state === "done" || entry.state === "failed";

/** Applies an update. Earlier entries stay if a snapshot continues them, so a reconnection keeps the reader's place. */
function updated(old: Shown | undefined, { isSnapshot, from, entries, state }: SessionUpdate): Shown | undefined {
  const newest = state ?? old?.state;
  if (!newest) return old;
  const earlier = old && from >= old.from ? old.entries.slice(0, from - old.from) : [];
  const leadsUp = old?.entries[from - old.from]?.key === entries[0]?.key && earlier.every(isSettled);
  const kept = !isSnapshot || leadsUp ? earlier : [];
  return { state: newest, from: from - kept.length, entries: [...kept, ...entries] };
}

export function useSession(session: string): { shown?: Shown; error?: ApiError; loadEarlier(): Promise<void> } {
  const [shown, setShown] = useState<Shown>();
  const [error, setError] = useState<ApiError>();
  const onUpdate = (update: SessionUpdate): void => {
    setError(undefined);
    setShown((old) => updated(old, update));
  };
  useStream("session", { id: session }, onUpdate, setError);
  const loadEarlier = async (): Promise<void> => {
    const { from, entries } = await get<Stretch>(`${sessionApi(session)}/entries?before=${shown?.from}`);
    setShown((old) =>
      old?.from === from + entries.length ? { ...old, from, entries: [...entries, ...old.entries] } : old,
    );
  };
  return { shown, error, loadEarlier };
}
