import { create } from "@bufbuild/protobuf";
import { expect, it } from "vitest";
import { compute, createNicoClient } from "../../index.ts";
import { trayPresence } from "../../shared/managers/compute/machine-state.ts";
import { toEndpoint, toMachine } from "../../shared/nico/records.ts";
import { explorer, forge } from "../../shared/nico/wire.ts";
import { createSite, MINUTE } from "./site.ts";

it.each([
  ["Assigned/Reprovision/WaitingForNetworkInstall", "assigned", true],
  ["Reprovisioning/WaitingForNetworkInstall", "none", true],
  ["Assigned/Ready", "assigned", false],
  ["Maintenance(PowerOff)", "none", false],
])("takes the state %s for tenant %s, flashing %s", (state, tenant, flashing) => {
  const record = toMachine(create(forge.MachineSchema, { state }));
  expect(trayPresence({ mac: "", record })).toMatchObject({ bringUp: "ready", tenant, flashing });
});

it.each([
  ["Initial", { flashing: false, bringUp: "discovered" }],
  ["RecheckVersions", { flashing: false }],
  ['RecheckVersionsAfterFailure { reason: "x" }', { flashing: false, bringUp: "discovered" }],
  ["SetNtpServers { set_at: None, attempts: 0 }", { flashing: false }],
  ["InitialBMCReset { phase: WaitForBmc }", { flashing: false }],
  ["InitialReset { phase: Start }", { flashing: true }],
  ["ScriptRunning", { flashing: true }],
  ['NewFirmwareReportedWait { final_version: "2" }', { flashing: true }],
  ["AStepOfALaterCore", { flashing: true }],
  ['Failed { reason: "no \\"bmc\\" image" }', { bringUp: "failed", state: expect.stringContaining('no "bmc" image') }],
  ["Complete", { flashing: false, state: undefined }],
  ["", { flashing: false, state: undefined }],
])("reads the pre-ingestion state %j", (preingestionState, expected) => {
  const endpoint = toEndpoint(
    create(explorer.ExploredEndpointSchema, { preingestionState, report: { systems: [{}] } }),
  );
  expect({ state: undefined, ...trayPresence({ mac: "", endpoint }) }).toMatchObject(expected);
});

it.each([
  ["asks with the second identity", "admin", {}],
  ["waits out allocationWait", undefined, { allocationWait: MINUTE }],
] as const)("powerControl %s, and so spares a host that was just allocated", async (_, identity, options) => {
  const { simulator, clock, mac, fault, run, commands, marks } = createSite();
  const adminTransport = identity && simulator.transport(identity);
  const trays = compute.factory()({
    nico: createNicoClient({ transport: simulator.transport(), adminTransport }),
    clock,
  });
  fault("just_allocated", mac("compute"));

  const results = await run(trays.powerControl([mac("compute"), mac("compute", 1)], "force_power_off", options));

  expect(results).toMatchObject([{ error: { code: "tenant_assigned" } }, { outcome: "done" }]);
  expect(commands()).toMatchObject([{ tenant: false }]);
  expect(marks()).toEqual([]);
});
