import { FIRMWARE } from "./catalogue.ts";
import { flashFailure } from "./host-update.ts";
import type { Device, Endpoint, Preingestion } from "./model.ts";
import type { SiteState } from "./state.ts";

/** Moves a BMC towards `Complete`, which ingestion waits for. The ingestion gate has no say in it. */
export function preingest(site: SiteState, device: Device): void {
  const { endpoint } = device;
  if (!endpoint?.reading || device.record) return;
  const state = endpoint.preingestion;
  if (state.step === "Initial" && site.config.core === "nested") {
    const reset = { step: "InitialBMCReset" } as const;
    endpoint.preingestion = reset;
    site.after(site.timings.machineLoop, () => {
      if (device.endpoint?.preingestion === reset) checkVersions(site, device, endpoint);
    });
  } else if (state.step === "UpgradeFirmwareWait") {
    if (!device.flags.has("preingestion_flash")) endFlash(site, device, endpoint, state.interruptions);
  } else if (state.step === "Initial" || (state.step !== "InitialBMCReset" && device.flags.has("preingestion_flash"))) {
    checkVersions(site, device, endpoint);
  }
}

function checkVersions(site: SiteState, device: Device, endpoint: Endpoint): void {
  device.flashing = device.flags.has("preingestion_flash");
  const { interruptions } = device;
  endpoint.preingestion = device.flashing ? { step: "UpgradeFirmwareWait", interruptions } : { step: "Complete" };
  site.changed(device);
}

function endFlash(site: SiteState, device: Device, endpoint: Endpoint, interruptions: number): void {
  const reason = flashFailure(site, device, interruptions);
  device.flashing = false;
  if (!reason) device.firmware = FIRMWARE.current[device.type];
  endpoint.preingestion = reason ? { step: "Failed", reason } : { step: "Complete" };
  site.explorer.request(device);
}

/** As Rust prints it. */
export function preingestionText(state: Preingestion): string {
  if (state.step === "Failed") return `Failed { reason: ${JSON.stringify(state.reason)} }`;
  if (state.step === "InitialBMCReset") return "InitialBMCReset { phase: WaitForBmc }";
  if (state.step !== "UpgradeFirmwareWait") return state.step;
  return `UpgradeFirmwareWait { task_id: "1", final_version: "${FIRMWARE.current.compute.bmc}", upgrade_type: Bmc }`;
}
