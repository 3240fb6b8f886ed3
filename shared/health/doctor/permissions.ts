// NICo checks its allow list before it reads a request. So any answer but a denial, a complaint about the request
// included, shows the permission, and a request can name nothing at all.
import type { NicoClient, RequestOf, Rpc } from "../../nico/client.ts";
import { NicoError } from "../../nico/errors.ts";
import { forge } from "../../nico/wire.ts";
import { RENEW_CERTIFICATE } from "../conditions/certificate.ts";
import { LINK_REMEDIES, reasonFor } from "../conditions/link.ts";
import { type Check, check } from "./views.ts";

/**
 * The reads that Rackwright makes. No RPC that changes anything is here, not even with an empty request: a zero enum
 * means On, and an empty list can mean every host.
 */
const READS: { [Name in Rpc]?: RequestOf<Name> } = {
  findMachineIds: {},
  findMachinesByIds: {},
  getMachinePositionInfo: {},
  getPowerOptions: { machineId: [{ id: "" }] },
  findInterfaces: { ip: "" },
  findSwitchIds: {},
  findSwitchesByIds: {},
  findPowerShelfIds: {},
  findPowerShelvesByIds: {},
  findRackIds: {},
  findRacksByIds: {},
  findExploredEndpointsByIds: {},
  getDesiredFirmwareVersions: {},
  listHostFirmware: {},
  determineMachineIngestionState: {},
  getExpectedMachine: {},
  getExpectedSwitch: {},
  getExpectedPowerShelf: {},
  getExpectedRack: {},
  getAllExpectedMachinesLinked: {},
  getAllExpectedSwitchesLinked: {},
  getAllExpectedPowerShelvesLinked: {},
  getComponentInventory: {},
  getComponentFirmwareStatus: {},
  listComponentFirmwareVersions: {},
};

export interface Attempt {
  name: string;
  outcome: "allowed" | "denied" | "unanswered";
  error?: NicoError;
}

const OUTCOMES: Record<string, Attempt["outcome"]> = {
  nico_denied: "denied",
  nico_unreachable: "unanswered",
  certificate_refused: "unanswered",
  certificate_missing: "unanswered",
};

/** The reply is dropped unread. */
export async function attempt<Name extends Rpc>(
  nico: NicoClient,
  rpc: Name,
  request: RequestOf<Name>,
): Promise<Attempt> {
  const { name } = forge.Forge.method[rpc];
  try {
    await nico.call(rpc, request);
    return { name, outcome: "allowed" };
  } catch (error) {
    if (!(error instanceof NicoError)) throw error;
    return { name, outcome: OUTCOMES[error.code] ?? "allowed", error };
  }
}

export function attemptReads(nico: NicoClient): Promise<Attempt[]> {
  return Promise.all(Object.entries(READS).map(([rpc, request]) => attempt(nico, rpc as Rpc, request)));
}

export function checkPermissions(attempts: readonly Attempt[]): Check {
  const id = "nico_permissions";
  const denied = attempts.filter(({ outcome }) => outcome === "denied").map(({ name }) => name);
  if (denied.length === attempts.length) {
    const remedy = `${RENEW_CERTIFICATE} Its SPIFFE id must be in the trust domain and base path that NICo is set up with.`;
    return check(id, "failed", "NICo does not recognise the certificate, and denies every call", remedy);
  }
  if (denied.length > 0) {
    const remedy = `${RENEW_CERTIFICATE} If it is Flow's already, this Core lacks those calls: upgrade it.`;
    return check(
      id,
      "failed",
      `NICo denies ${denied.length} of ${attempts.length} calls: ${denied.join(", ")}`,
      remedy,
    );
  }
  const lost = attempts.find(({ outcome }) => outcome === "unanswered")?.error;
  if (lost) return check(id, "failed", lost.message, LINK_REMEDIES[reasonFor(lost)]);
  return check(id, "ok", `All ${attempts.length} reads are allowed. Calls that change something are not tried`);
}
