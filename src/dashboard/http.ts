/** How the routes read a request's body, and how their errors reach the page. */
import type { MiddlewareHandler, Context as Request } from "hono";
import { bodyLimit } from "hono/body-limit";
import type { ContentfulStatusCode } from "hono/utils/http-status";
import type * as z from "zod";
import { exitCodes, ProfferError, toProfferError } from "../base/errors.ts";
import { byteSize, oneLine, parseJson } from "../base/text.ts";

export interface Failure {
  error: string;
  hint: string;
  status: ContentfulStatusCode;
}

/** An error whose HTTP status does not follow from its kind. */
export class HttpError extends ProfferError {
  constructor(
    readonly status: ContentfulStatusCode,
    message: string,
    hint: string,
  ) {
    super("usage", message, hint);
  }
}

const statusByExitCode: Record<number, ContentfulStatusCode> = {
  [exitCodes.usage]: 400,
  [exitCodes.noProposal]: 404,
  [exitCodes.refused]: 409,
  [exitCodes.unverified]: 409,
  [exitCodes.cancelled]: 409,
};

export function failureOf(cause: unknown): Failure {
  const { message, hint, exitCode } = toProfferError(cause);
  return {
    error: message,
    hint,
    status: cause instanceof HttpError ? cause.status : (statusByExitCode[exitCode] ?? 500),
  };
}

export function limitBody(maxSize: number): MiddlewareHandler {
  const onError = (): never => {
    throw new HttpError(413, `The request is over the limit of ${byteSize(maxSize)}.`, "Send less at once.");
  };
  return bodyLimit({ maxSize, onError });
}

export async function bodyOf<Schema extends z.ZodType>(c: Request, schema: Schema): Promise<z.output<Schema>> {
  const { success, data, error } = schema.safeParse(parseJson(await c.req.text()));
  if (success) return data;
  const faults = error.issues.map(({ path, message }) => `${path.join(".") || "body"}: ${message}`);
  const message = `The request is not as expected (${oneLine(faults.join("; "), 300)}).`;
  throw new ProfferError("usage", message, "Correct that, or reload the page and try again.");
}
