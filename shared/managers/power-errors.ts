import { Code } from "@connectrpc/connect";
import { NicoError } from "../nico/errors.ts";
import type { PowerSignal } from "./component.ts";
import { ComponentError } from "./errors.ts";

const ALREADY = /already (in|on\b|off\b|powered)/i;
const CONFLICT = /\b409\b|conflict/i;
const GONE = /(machine|machine_interface|switch|power shelf) not found|resolves to/i;

/** Makes the one call of `sendPower`, and says what its failure means for this signal. */
export async function sendSignal(signal: PowerSignal, send: () => Promise<unknown>): Promise<void> {
  try {
    await send();
  } catch (error) {
    if (!(error instanceof NicoError)) throw error;
    const { code, message } = error;
    if (GONE.test(message)) {
      throw new ComponentError("passing", "component_moved", `Its id or address has just changed. ${message}`);
    }
    // NICo has just answered the look-up, and answers this call only once the BMC has.
    if (error.status === Code.DeadlineExceeded) {
      throw new ComponentError("unknown", "bmc_unreachable", "The BMC did not answer the power command in time.");
    }
    const fromBmc = code === "power_rejected" || code === "bmc_error";
    const isReset = signal === "warm_reset" || signal === "cold_reset";
    // Some BMCs refuse to go where they already are. The reading that follows every command decides.
    if (fromBmc && !isReset && ALREADY.test(message) && !/in progress/i.test(message)) return;
    if (fromBmc && !isReset && CONFLICT.test(message)) throw new ComponentError("unknown", "bmc_error", message);
    if (code === "power_rejected" && signal === "cold_reset") {
      const advice = "Use restart, which powers off and on";
      throw new ComponentError("permanent", "ac_cycle_refused", `It refused an AC cycle. ${advice}. ${message}`);
    }
    throw error;
  }
}
