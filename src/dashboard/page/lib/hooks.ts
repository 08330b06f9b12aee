import { useCallback, useEffect, useLayoutEffect, useRef, useState, useSyncExternalStore } from "react";
import { type ApiError, connection, request } from "../connection.ts";
import { toastError } from "./toasts.ts";

/** A ref to the latest render's value, for listeners that should not be set up again on each render. */
export function useLatest<T>(value: T): { readonly current: T } {
  const ref = useRef(value);
  useLayoutEffect(() => {
    ref.current = value;
  });
  return ref;
}

export interface Fetched<T> {
  /** The last answer for this address. It stays when a later request fails. */
  data: T | undefined;
  error: ApiError | undefined;
  /** Whether the first answer for this address is still to come. */
  loading: boolean;
  reload(): Promise<void>;
}

/**
 * Fetches JSON, and again after a lost connection. With `everyMs` it also asks again that long after each answer, while
 * the tab is visible. An answer that has not changed causes no render.
 */
export function useFetch<T>(url: string | null, { everyMs }: { everyMs?: number } = {}): Fetched<T> {
  const [state, setState] = useState<{ url: string; text?: string; data?: T; error?: ApiError }>();
  const latestLoad = useRef<() => Promise<void>>(undefined);
  useEffect(() => {
    if (url === null) return;
    let running: AbortController | undefined;
    let timer: number | undefined;
    const load = async (): Promise<void> => {
      running?.abort();
      window.clearTimeout(timer);
      running = new AbortController();
      const { signal } = running;
      try {
        const data = await request<T>(url, { signal });
        const text = JSON.stringify(data);
        setState((old) => (old?.url === url && old.text === text && !old.error ? old : { url, text, data }));
      } catch (error) {
        if (!signal.aborted) setState((old) => ({ ...(old?.url === url && old), url, error: error as ApiError }));
      }
      if (signal.aborted) return;
      running = undefined;
      if (everyMs) timer = window.setTimeout(poll, everyMs);
    };
    const poll = (): unknown => everyMs && !document.hidden && !running && load();
    const stopListening = connection.subscribe(() => void (connection.get() === "live" && !running && load()));
    document.addEventListener("visibilitychange", poll);
    latestLoad.current = load;
    void load();
    return () => {
      latestLoad.current = undefined;
      running?.abort();
      window.clearTimeout(timer);
      stopListening();
      document.removeEventListener("visibilitychange", poll);
    };
  }, [url, everyMs]);
  const reload = useCallback(async () => latestLoad.current?.(), []);
  const own = state?.url === url ? state : undefined;
  return { data: own?.data, error: own?.error, loading: url !== null && !own, reload };
}

/** Wraps what a button does. A failure becomes a toast, and a second call is ignored while the first runs. */
export function useAction<Arguments extends unknown[], Result>(
  action: (...args: Arguments) => Promise<Result> | Result,
): [run: (...args: Arguments) => Promise<Result | undefined>, busy: boolean] {
  const [busy, setBusy] = useState(false);
  const running = useRef(false);
  const latest = useLatest(action);
  const run = useCallback(
    async (...args: Arguments): Promise<Result | undefined> => {
      if (running.current) return undefined;
      running.current = true;
      setBusy(true);
      try {
        return await latest.current(...args);
      } catch (error) {
        toastError(error);
        return undefined;
      } finally {
        running.current = false;
        setBusy(false);
      }
    },
    [latest],
  );
  return [run, busy];
}

export function useNow(everyMs = 1000): number {
  const [now, setNow] = useState(Date.now);
  useEffect(() => {
    const timer = setInterval(() => setNow(Date.now()), everyMs);
    return () => clearInterval(timer);
  }, [everyMs]);
  return now;
}

export function readStored<T>(key: string, initial: T): T {
  try {
    return JSON.parse(localStorage.getItem(`proffer:${key}`) ?? "");
  } catch {
    return initial;
  }
}

export function writeStored(key: string, value: unknown): void {
  try {
    localStorage.setItem(`proffer:${key}`, JSON.stringify(value));
  } catch {
    // The storage is full or turned off, so the value only lasts as long as the page.
  }
}

/** As `useState`, but this browser remembers the value under `key`. */
export function useStored<T>(key: string, initial: T): [T, (next: T | ((old: T) => T)) => void] {
  const [state, setState] = useState(() => ({ key, value: readStored(key, initial) }));
  const own = state.key === key ? state : { key, value: readStored(key, initial) };
  if (own !== state) setState(own);
  const set = useCallback(
    (next: T | ((old: T) => T)): void => {
      // A plain value is written at once, since the component may be gone before it renders again.
      if (!(next instanceof Function)) writeStored(key, next);
      setState((old) => {
        if (old.key !== key) return old;
        const value = next instanceof Function ? next(old.value) : next;
        writeStored(key, value);
        return { key, value };
      });
    },
    [key],
  );
  return [own.value, set];
}

export function useMedia(query: string): boolean {
  const subscribe = useCallback(
    (listener: () => void) => {
      const media = matchMedia(query);
      media.addEventListener("change", listener);
      return () => media.removeEventListener("change", listener);
    },
    [query],
  );
  return useSyncExternalStore(subscribe, () => matchMedia(query).matches);
}

export const usePhone = (): boolean => useMedia("(max-width: 760px)");
