import { request } from "../connection.ts";

export { ApiError } from "../connection.ts";

export const get = <T>(url: string, signal?: AbortSignal): Promise<T> => request(url, { signal });

export const post = <T>(url: string, body: unknown = {}): Promise<T> => request(url, { body });

export const del = <T>(url: string): Promise<T> => request(url, { method: "DELETE" });
