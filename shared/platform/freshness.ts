// How old a piece of knowledge is. Whatever is learnt in the background is shown with this, and never as good news
// while it is stale.
import { z } from "zod";

export const freshnessSchema = z.object({
  /** When it was last learnt. Null if it never was. */
  at: z.string().nullable(),
  stale: z.boolean(),
  /** Why it is stale. */
  cause: z.string().nullable(),
});
export type Freshness = z.infer<typeof freshnessSchema>;

/** `cause` is used only if it is stale. Times are epoch milliseconds. */
export function freshnessOf(at: number | undefined, staleAfter: number, now: number, cause: string): Freshness {
  const stale = at === undefined || now - at > staleAfter;
  return { at: at === undefined ? null : new Date(at).toISOString(), stale, cause: stale ? cause : null };
}
