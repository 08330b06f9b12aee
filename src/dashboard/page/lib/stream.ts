import { useEffect } from "react";
import { type ApiError, subscribe } from "../connection.ts";
import { useLatest } from "./hooks.ts";

type Params = Record<string, string>;

/** Follows one of the server's topics for as long as the component is shown. */
export function useStream<T>(
  topic: string | null,
  params: Params,
  onData: (data: T) => void,
  onError?: (error: ApiError) => void,
): void {
  const latest = useLatest({ onData, onError });
  const wanted = JSON.stringify(params);
  useEffect(() => {
    if (topic === null) return;
    return subscribe<T>(
      topic,
      JSON.parse(wanted),
      (data) => latest.current.onData(data),
      (error) => latest.current.onError?.(error),
    );
  }, [topic, wanted, latest]);
}
