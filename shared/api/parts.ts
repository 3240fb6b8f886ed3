/** The capabilities that a stack has only when its props ask for them. The local site has them all. */
export const OPTIONAL_PARTS = ["provisioning", "telemetry"] as const;
export type OptionalPart = (typeof OPTIONAL_PARTS)[number];

const PART_PATHS: Record<OptionalPart, string[]> = {
  provisioning: ["/v1/resources", "/v1/admin/resources"],
  telemetry: ["/v1/admin/monitors"],
};

/** The part whose routes a path would be among. */
export const partAt = (path: string): OptionalPart | undefined =>
  OPTIONAL_PARTS.find((part) => PART_PATHS[part].some((start) => `${path}/`.startsWith(`${start}/`)));
