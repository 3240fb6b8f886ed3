// NVIDIA Flow's rack JSON, plus the rack's fields from `labels` to `shedOrder`, and a component's `nvos` and `nico`.

import { z } from "zod";
import { byType, drawsPower, typesThat } from "../../hardware/types.ts";
import { rackNameSchema } from "../names.ts";
import { infoSchema, manifestComponentSchema } from "./component.ts";
import { crossCheck } from "./cross-checks.ts";
import * as field from "./fields.ts";

const MOST_COMPONENTS = 256;
const MOST_LABELS = 32;

export const labelKey = z
  .string()
  .regex(/^[A-Za-z0-9][\w./-]{0,62}$/, 'must be 1 to 63 letters, digits, ".", "/", "_" or "-"');

export const labelsSchema = z
  .record(labelKey, field.line(255))
  .refine((labels) => Object.keys(labels).length <= MOST_LABELS, `a rack takes ${MOST_LABELS} labels at most`);

export const manifestSchema = z
  .strictObject({
    info: field.optional(infoSchema),
    location: field.optional(
      z.strictObject({
        region: field.line(128),
        datacenter: field.line(128),
        room: field.line(128),
        position: field.line(128),
      }),
    ),
    labels: field.optional(labelsSchema),
    powerDomain: field.optionalText(rackNameSchema),
    /** `rack` unless given. */
    managementPower: field.oneOf(["rack", "external"]),
    /** Needed if NICo's site has several rack profiles. */
    rackProfile: field.line(128),
    ratedKw: field.optional(z.strictObject(byType(typesThat(drawsPower), () => field.kilowatts))),
    shedOrder: field.rank,
    components: field.listOfAtMost(
      MOST_COMPONENTS,
      manifestComponentSchema,
      `a rack takes ${MOST_COMPONENTS} components at most`,
    ),
  })
  .superRefine(
    ({ components }, context) => {
      for (const { path, message } of crossCheck(components)) context.addIssue({ code: "custom", path, message });
    },
    // Also after other mistakes, so that one attempt shows them all.
    { when: ({ value }) => hasReadableComponents(value) },
  );
export type Manifest = z.output<typeof manifestSchema>;

function hasReadableComponents(value: unknown): boolean {
  const components = (value as { components?: unknown } | null)?.components;
  return Array.isArray(components) && components.length <= MOST_COMPONENTS;
}
