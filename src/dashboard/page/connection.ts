/** The page's only way to the server: its requests, and the tab's one event stream. */
import { createParser } from "eventsource-parser";
import type { Failure } from "../http.ts";
import type { StreamMessage, SubscriptionRequest } from "../stream.ts";
import { isKnownToServer, keyName, storedKey, storeKey, takeKeyFromPage, takeReplacedKey } from "./key.ts";
import { createStore } from "./lib/store.ts";

type ConnectionState = "connecting" | "live" | "lost" | "signed-out";

export class ApiError extends Error {
  /** `status` is 0 if the server was not reached. */
  constructor(
    message: string,
    readonly hint = "",
    readonly status = 0,
  ) {
    super(message);
  }
}

interface RequestOptions {
  method?: string;
  /** It is sent as JSON. */
  body?: unknown;
  signal?: AbortSignal;
}

interface Subscription extends SubscriptionRequest {
  onData(data: unknown): void;
  onError?(error: ApiError): void;
}

const retryMs = 1000;
/** The server sends something every ten seconds. */
const silenceMs = 30_000;
/** A browser has six connections for all tabs of a host, so a hidden tab soon gives its own back. */
const hiddenMs = 2000;

const subscriptions = new Set<Subscription>();

let lastId = 0;
/** Aborts the present connection, or the attempt to make one. */
let current: AbortController | undefined;
let streamId: string | undefined;
let timer: number | undefined;
let subscriptionsSent = Promise.resolve();
let isSendQueued = false;

export const connection = createStore<ConnectionState>("connecting");

function waitWhile(states: readonly ConnectionState[], signal?: AbortSignal): Promise<void> {
  return new Promise((resolve, reject) => {
    const check = (): void => {
      if (states.includes(connection.get()) && !signal?.aborted) return;
      stop();
      signal?.removeEventListener("abort", check);
      if (signal?.aborted) reject(signal.reason);
      else resolve();
    };
    const stop = connection.subscribe(check);
    signal?.addEventListener("abort", check);
    check();
  });
}

/** A script that fails to load is not asked for again until a reload, so a view waits for the dashboard to come back. */
export const whenReachable = (): Promise<void> => waitWhile(["lost"]);

async function send(path: string, { method, body, signal }: RequestOptions): Promise<Response> {
  const headers = { "x-proffer-key": storedKey() ?? "", "content-type": "application/json" };
  const response = await fetch(path, { method, headers, body: JSON.stringify(body), signal });
  if (response.ok) return response;
  const { error, hint } = (await response.json().catch(() => ({}))) as Partial<Failure>;
  throw new ApiError(error ?? `The dashboard answered with status ${response.status}.`, hint, response.status);
}

/** A GET waits out a lost connection. Any other request fails then, since it must not be done twice or late. */
export async function request<T>(path: string, options: RequestOptions = {}): Promise<T> {
  const { body, method = body === undefined ? "GET" : "POST", signal } = options;
  for (let tries = 1; ; tries++) {
    await waitWhile(method === "GET" ? ["connecting", "lost", "signed-out"] : ["connecting"], signal);
    if (connection.get() !== "live")
      throw new ApiError("The dashboard is not connected.", "Try again when it is back.");
    try {
      const text = await (await send(path, { method, body, signal })).text();
      return (text ? JSON.parse(text) : undefined) as T;
    } catch (error) {
      // A network failure is a TypeError.
      if (!(error instanceof TypeError)) throw error;
      const hint = method === "GET" ? "Reload the page." : "Check whether it was done before you try again.";
      if (method !== "GET" || tries === 3) throw new ApiError("The connection was lost before the answer came.", hint);
      await new Promise((resolve) => setTimeout(resolve, retryMs));
    }
  }
}

/** After a lost connection the topic starts afresh, with data that replaces what came before. */
export function subscribe<T>(
  topic: string,
  params: Record<string, string>,
  onData: (data: T) => void,
  onError?: (error: ApiError) => void,
): () => void {
  const subscription = { id: ++lastId, topic, params, onData, onError } as Subscription;
  subscriptions.add(subscription);
  sendSubscriptions();
  return () => {
    subscriptions.delete(subscription);
    sendSubscriptions();
  };
}

/** Signs this browser in with a one-time code. */
export async function pair(code: string): Promise<void> {
  const response = await send("/pair", { method: "POST", body: { code } });
  storeKey(((await response.json()) as { key: string }).key);
  void connect();
}

const subscriptionList = (): { subscriptions: SubscriptionRequest[] } => ({
  subscriptions: [...subscriptions].map(({ id, topic, params }) => ({ id, topic, params })),
});

/** Sends the list of subscriptions. Each list replaces the previous one, so they must arrive in order. */
function sendSubscriptions(): void {
  if (isSendQueued) return;
  isSendQueued = true;
  subscriptionsSent = subscriptionsSent.then(async () => {
    isSendQueued = false;
    const own = current;
    if (!streamId) return;
    await send(`/api/stream/${streamId}`, { method: "POST", body: subscriptionList(), signal: own?.signal }).catch(() =>
      own?.abort(),
    );
  });
}

function receive(message: StreamMessage): void {
  if (message.type === "beat") return;
  if (message.type === "open") {
    const build = document.querySelector('script[type="module"]')?.getAttribute("src");
    if (message.build !== build) return void location.reload();
    streamId = message.stream;
    sendSubscriptions();
    connection.set("live");
    const key = takeReplacedKey();
    if (key) request("/api/devices/replaced", { body: { key } }).catch(() => {});
    return;
  }
  const subscription = [...subscriptions].find(({ id }) => id === message.id);
  if (message.type === "data") subscription?.onData(message.data);
  else subscription?.onError?.(new ApiError(message.failure.error, message.failure.hint, message.failure.status));
}

/** Returns the state that follows the connection's end. */
async function listen(own: AbortController): Promise<"lost" | "signed-out"> {
  let watchdog: number | undefined;
  const watch = (): void => {
    clearTimeout(watchdog);
    watchdog = window.setTimeout(() => own.abort(), silenceMs);
  };
  try {
    const key = storedKey();
    if (!key || !(await isKnownToServer(key))) return "signed-out";
    watch();
    const { body } = await send("/api/stream", { method: "POST", body: subscriptionList(), signal: own.signal });
    const reader = body?.pipeThrough(new TextDecoderStream()).getReader();
    const parser = createParser({ onEvent: ({ data }) => receive(JSON.parse(data)) });
    for (let piece = await reader?.read(); piece?.value && !own.signal.aborted; piece = await reader?.read()) {
      watch();
      parser.feed(piece.value);
    }
    return "lost";
  } catch (error) {
    return error instanceof ApiError && error.status === 401 ? "signed-out" : "lost";
  } finally {
    clearTimeout(watchdog);
    own.abort();
  }
}

function disconnect(): void {
  clearTimeout(timer);
  current?.abort();
  current = undefined;
  streamId = undefined;
  if (connection.get() === "live") connection.set("connecting");
}

async function connect(): Promise<void> {
  disconnect();
  const own = new AbortController();
  current = own;
  if (document.hidden) timer = window.setTimeout(disconnect, hiddenMs);
  const next = await listen(own);
  if (current !== own) return;
  connection.set(next);
  disconnect();
  if (next === "lost" && !document.hidden) timer = window.setTimeout(connect, retryMs);
}

takeKeyFromPage();
void connect();
document.addEventListener("visibilitychange", () => {
  clearTimeout(timer);
  if (document.hidden) timer = window.setTimeout(disconnect, hiddenMs);
  else if (!current) void connect();
});
// Another tab has signed in.
window.addEventListener("storage", ({ key }) => key === keyName && void connect());
