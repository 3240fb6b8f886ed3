import { REASON_HEADER } from "../shared/api/reason-header.ts";

/** The header by which a change is logged with its reason. */
export const reasonHeaders = (reason?: string): Record<string, string> | undefined =>
  reason ? { [REASON_HEADER]: encodeURIComponent([...reason].slice(0, 300).join("")) } : undefined;
