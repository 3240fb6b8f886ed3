/** Counts the trays that a hold or a leak latch should keep tenants off, and that NICo may still hand out. */
export const MARKS_MISSING = "MarksMissing";

export const hiddenMarkText = (source: string): string =>
  `The Replace health report from ${source} hides Rackwright's mark, so NICo may give the tray to a tenant or ` +
  "power it on. Have that report removed";
