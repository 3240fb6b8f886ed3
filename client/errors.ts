import type { Problem } from "../shared/api/problem-view.ts";

/** The base of every error that the client throws. */
export class ClientError extends Error {
  override readonly name: string = "ClientError";
}

/** The API, or the gateway in front of it, answered with an error status. */
export class ApiError extends ClientError {
  override readonly name = "ApiError";
  readonly code: string;

  constructor(
    readonly status: number,
    message: string,
    /** Absent when the answer came from the gateway and not from Rackwright. */
    readonly problem?: Problem,
  ) {
    super(message);
    this.code = problem?.code ?? `http_${status}`;
  }
}

/** No answer came. A change may or may not have been made. */
export class UnreachableError extends ClientError {
  override readonly name = "UnreachableError";
}

/** A success status came with a body that is not what the route promises. */
export class BadReplyError extends ClientError {
  override readonly name = "BadReplyError";
}

/** No AWS credentials could be loaded, so nothing was sent. */
export class CredentialsError extends ClientError {
  override readonly name = "CredentialsError";
}

/** An address or name that cannot be used, so nothing was sent. */
export class AddressError extends ClientError {
  override readonly name = "AddressError";
}

/** Whether the same request may fare better later. */
export function isPassing(error: unknown): boolean {
  if (error instanceof UnreachableError) return true;
  if (!(error instanceof ApiError)) return false;
  // Rackwright's own 502 is NICo's definite refusal.
  return error.status === 429 || (error.status >= 500 && !(error.status === 502 && error.problem));
}
