// What the API says of a site's racks before they are adopted. Free of server code, so that clients can import it.
import { z } from "zod";
import { manifestSchema } from "../manifest/schema.ts";

const namedSchema = z.object({ id: z.string(), name: z.string() });

const adoptableRackSchema = z.object({
  /** NICo's rack id. */
  name: z.string(),
  /** What is stored of the rack, and what NICo has besides. Null if the rack cannot be adopted. */
  manifest: manifestSchema.nullable(),
  /** Leaks that NICo reports now, and what each would latch. A leak of the whole rack has no origin. */
  leaks: z.array(z.object({ origin: namedSchema.nullable(), covers: z.array(namedSchema) })),
  /** What is left out, and why. */
  notes: z.array(z.string()),
});
export type AdoptableRack = z.infer<typeof adoptableRackSchema>;

export const adoptionPageSchema = z.object({
  items: z.array(adoptableRackSchema),
  next: z.string().nullable(),
  /** Whether a latch switches hardware off on this stack. */
  leakResponse: z.enum(["shutdown", "alert"]),
  /** How many components NICo expects on the whole site, in a rack or not. */
  expectedComponents: z.number(),
});
export type AdoptionPage = z.infer<typeof adoptionPageSchema>;
