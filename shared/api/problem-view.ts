import { z } from "zod";

const fieldErrorSchema = z.object({
  /** Where in the body or query the mistake is, as keys and indexes. */
  path: z.array(z.union([z.string(), z.number()])),
  message: z.string(),
});

/** An RFC 9457 problem. */
export const problemSchema = z.object({
  type: z.string(),
  title: z.string(),
  status: z.number(),
  detail: z.string(),
  /** Stable and in snake case. */
  code: z.string(),
  /** Each field at fault, where `detail` may name only the first few. */
  errors: z.array(fieldErrorSchema).optional(),
  /** Finds the request in the function's log. */
  requestId: z.string().optional(),
});
export type Problem = z.infer<typeof problemSchema>;
