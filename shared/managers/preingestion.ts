// Before NICo makes any record of a BMC that it has read, it may reset it and flash it. No gate holds that back.
import type { Endpoint } from "../nico/records.ts";
import type { Presence } from "./observation.ts";

/** Only the BMC restarts. That silences it, but a power command can do no harm. */
const BMC_RESET = "InitialBMCReset";
/** Any other step, a later Core's included, is taken to write firmware or to cycle the host's power. */
const QUIET_STEPS = ["Initial", "RecheckVersions", "RecheckVersionsAfterFailure", "SetNtpServers", BMC_RESET];

const stateOf = (step: string): string => `Preingestion/${step}`;

/** What the step adds to the presence of a component that has no record. */
export function preingestionOf(endpoint: Endpoint | undefined): Partial<Presence> {
  if (!endpoint?.explored || !endpoint.preingestion) return {};
  const { step, reason = "NICo gives no reason" } = endpoint.preingestion;
  if (step !== "Failed") return { state: stateOf(step), flashing: !QUIET_STEPS.includes(step) };
  const advice = "NICo does not try again until an administrator restarts its pre-ingestion";
  return { bringUp: "failed", state: `${stateOf(step)}: ${reason.slice(0, 300)}. ${advice}` };
}

/** Whether NICo is at work on new hardware, which is then best left alone until it has finished. */
export const isPreingesting = ({ nicoId, flashing, state }: Presence): boolean =>
  nicoId === undefined && (flashing || state === stateOf(BMC_RESET));
