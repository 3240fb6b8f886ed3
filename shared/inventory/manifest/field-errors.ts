import type { z } from "zod";
import { formatPath, RequestError } from "../../platform/errors.ts";

/** A remark on one field of an input. It never quotes a value that could be a password. */
export interface FieldNote {
  path: (string | number)[];
  message: string;
}

const NAMED_IN_MESSAGE = 20;
const MOST_KEPT = 2000;

export const describeField = ({ path, message }: FieldNote): string =>
  path.length > 0 ? `${formatPath(path)}: ${message}` : message;

/** A refusal that keeps every field at fault, so that a client can point at the rows of its own file. */
export class FieldsError extends RequestError {
  readonly fields: FieldNote[];

  constructor(status: 400 | 409, fields: FieldNote[]) {
    const more = fields.length > NAMED_IN_MESSAGE ? `; and ${fields.length - NAMED_IN_MESSAGE} more` : "";
    const message = fields.slice(0, NAMED_IN_MESSAGE).map(describeField).join("; ") + more;
    super(status, status === 400 ? "invalid_request" : "conflict", message);
    this.fields = fields.slice(0, MOST_KEPT);
  }
}

export function fieldsOf(error: z.ZodError, unknown = "unknown field"): FieldNote[] {
  const plain = (path: PropertyKey[]): FieldNote["path"] =>
    path.map((part) => (typeof part === "number" ? part : String(part).slice(0, 100)));
  return error.issues.flatMap((issue) => {
    if (issue.code === "unrecognized_keys") {
      return issue.keys.map((key) => ({ path: plain([...issue.path, key]), message: unknown }));
    }
    const message = issue.code === "invalid_key" ? (issue.issues[0]?.message ?? issue.message) : issue.message;
    return { path: plain(issue.path), message };
  });
}
