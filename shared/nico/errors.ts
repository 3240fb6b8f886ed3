import { Code, ConnectError } from "@connectrpc/connect";

/** `permanent`: a repeat fails the same way. `passing`: nothing was done. `unknown`: a change may have been made. */
export type NicoErrorClass = "permanent" | "passing" | "unknown";

/** A failed call to NICo. It keeps no cause and no request, so that it cannot carry a password. */
export class NicoError extends Error {
  override readonly name = "NicoError";

  constructor(
    readonly errorClass: NicoErrorClass,
    /** Stable and in snake case, such as `nico_unreachable`. */
    readonly code: string,
    message: string,
    readonly status?: Code,
  ) {
    super(message);
  }
}

/** Whether NICo failed a call with this status, and with words that match, if given. */
export function failedWith(error: unknown, status: Code, words?: RegExp): error is NicoError {
  return error instanceof NicoError && error.status === status && (words?.test(error.message) ?? true);
}

/** Turns "no such record" into `undefined`. */
export async function unlessNotFound<T>(call: Promise<T>): Promise<T | undefined> {
  try {
    return await call;
  } catch (error) {
    if (failedWith(error, Code.NotFound)) return undefined;
    throw error;
  }
}

/** Asking for a BMC to be read changes nothing that a repeat could harm, so it counts as a read. */
const READ = /^(Version$|Find|Get|List|Determine|RefreshEndpointReport$|ReExploreEndpoint$)/;
const POWER = /^(Admin|Component)PowerControl$/;
const LONGEST_MESSAGE = 600;

// Node's error codes. They are matched in upper case only: NICo relays a BMC's link troubles in other words.
const TLS_FAILURE = /ERR_(SSL|TLS|OSSL)_|CERT_|_CERT\b|UNABLE_TO_(VERIFY|GET_ISSUER)/;
/** The TLS failures that precede any request. Others, such as a corrupt record, can follow one. */
const HANDSHAKE = /CERT|HANDSHAKE|UNKNOWN_CA|DECRYPT_ERROR|UNABLE_TO|OSSL|WRONG_VERSION/;
const NEVER_SENT = /\b(ECONNREFUSED|ENOTFOUND|EAI_AGAIN|REFUSED_STREAM|connect E[A-Z]+)\b/;
const LINK_BROKE = /\b(ECONNRESET|EPIPE|ETIMEDOUT|EHOSTUNREACH|ERR_HTTP2_|ERR_STREAM_)|http\/2 stream|protocol error/;
/** Core's own words for a switch or shelf manager that is down. Its status is that of a Core that is. */
const BACKEND_DOWN = /tcp connect error/;

/** Mistakes of the caller that NICo reports as INTERNAL. */
const MISTAKE = new RegExp(
  [
    "invalid (machine id|power shelf id|uuid)",
    "unable to parse",
    "could not marshall",
    "duplicate (mac|key)",
    "value too long",
    "violates .* constraint",
    "no rows returned",
    "missing \\w+ field",
    "bmc ip is missing",
    "more than one explored",
    "no machine interface with ip",
    "not supported by",
    "vpc id: .* not found",
  ].join("|"),
  "i",
);

/** A BMC, or NICo on its behalf, said no. Anything vaguer may have followed a command that was carried out. */
const REJECTION = new RegExp(
  [
    "\\b(http|status|code)\\W{1,3}(400|401|403|404|405|409|501)\\b",
    "bad request|unauthori[sz]ed|forbidden|method not allowed",
    "not ?supported|unsupported|not implemented",
    "(missing|no) credential|credentials? (unavailable|not found)",
    "avoid( a )?lockout",
  ].join("|"),
  "i",
);

export function isClearRejection(message: string): boolean {
  return REJECTION.test(message);
}

const PERMANENT_CODES: Partial<Record<Code, string>> = {
  [Code.InvalidArgument]: "nico_rejected",
  [Code.FailedPrecondition]: "nico_rejected",
  [Code.OutOfRange]: "nico_rejected",
  [Code.NotFound]: "nico_not_found",
  [Code.AlreadyExists]: "nico_already_exists",
  [Code.ResourceExhausted]: "nico_exhausted",
  [Code.Unimplemented]: "nico_unsupported",
};

/** Classes whatever a transport threw. `request` is read only to strike its passwords from the message. */
export function classifyError(rpc: string, thrown: unknown, request?: unknown): NicoError {
  if (thrown instanceof NicoError) return thrown;
  const error = ConnectError.from(thrown);
  const status = error.code;
  const evidence = [error.rawMessage, ...systemCodes(error)].join(" ");
  const said = withoutSecrets(error.rawMessage, request).slice(0, LONGEST_MESSAGE);
  const inDoubt = READ.test(rpc) ? "passing" : "unknown";
  const fail = (errorClass: NicoErrorClass, code: string, summary: string): NicoError =>
    new NicoError(errorClass, code, `${summary}: ${said}`, status);

  const permanentCode = PERMANENT_CODES[status];
  if (status === Code.PermissionDenied || status === Code.Unauthenticated) {
    return fail("permanent", "nico_denied", `NICo denied ${rpc} to this certificate's identity, or lacks that call`);
  }
  if (LINK_BROKE.test(evidence) && !NEVER_SENT.test(evidence) && !TLS_FAILURE.test(evidence)) {
    return fail(inDoubt, "nico_unreachable", `The link to NICo broke during ${rpc}`);
  }
  if (permanentCode) return fail("permanent", permanentCode, `NICo refused ${rpc}`);
  if (TLS_FAILURE.test(evidence) && HANDSHAKE.test(evidence)) {
    // Passing, because the certificate is loaded again before the next call.
    return fail("passing", "certificate_refused", "TLS with NICo failed; check the certificate, its key and the CA");
  }
  if (NEVER_SENT.test(evidence)) return fail("passing", "nico_unreachable", `Could not connect to NICo for ${rpc}`);
  if (POWER.test(rpc) && BACKEND_DOWN.test(said))
    return fail("unknown", "nico_error", "NICo could not reach its backend");
  if (status !== Code.Internal && status !== Code.Unknown) {
    return fail(inDoubt, "nico_unreachable", `NICo gave no answer to ${rpc}`);
  }
  if (POWER.test(rpc) && isClearRejection(said)) return fail("permanent", "power_rejected", "The BMC refused");
  if (MISTAKE.test(error.rawMessage)) return fail("permanent", "nico_rejected", `NICo refused ${rpc}`);
  if (POWER.test(rpc)) return fail("unknown", "bmc_error", "The power command ended in an error");
  return fail(inDoubt, "nico_error", `NICo failed in ${rpc}`);
}

function systemCodes(error: Error, depth = 0): string[] {
  const cause = error.cause;
  if (!(cause instanceof Error) || depth > 4) return [];
  return [...("code" in cause && typeof cause.code === "string" ? [cause.code] : []), ...systemCodes(cause, depth + 1)];
}

/** A database error can quote the row that it refused, plainly or escaped. */
function withoutSecrets(text: string, request: unknown): string {
  return Object.entries(request ?? {})
    .flatMap(([field, value]) => (/password|token/i.test(field) && typeof value === "string" && value ? [value] : []))
    .flatMap((secret) => [JSON.stringify(secret).slice(1, -1), secret])
    .sort((a, b) => b.length - a.length)
    .reduce((clean, secret) => clean.replaceAll(secret, "[redacted]"), text);
}
