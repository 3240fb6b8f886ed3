import { clone, create, equals, type MessageInitShape } from "@bufbuild/protobuf";
import { Code, ConnectError } from "@connectrpc/connect";
import { forge } from "../../../shared/nico/wire.ts";
import { hostAlerts } from "../site/health.ts";
import { versionText } from "../site/ids.ts";
import { machineState } from "../site/ingestion.ts";
import type { Device } from "../site/model.ts";
import type { Site } from "../site/site.ts";
import { ASSIGNMENT_STEPS, type Instance, OS_IMAGE_ID } from "../site/tenancy.ts";
import { decodeIds, internal, invalid, lookUp, type Machine, notFound } from "./arguments.ts";
import type { Context, Rpcs } from "./call.ts";
import {
  beginChange,
  checkMetadata,
  decodeUuid,
  duplicateKey,
  findByUuids,
  newUuid,
  SITE_AGENT_AND_ADMIN,
} from "./tenant-arguments.ts";

const precondition = (message: string): ConnectError => new ConnectError(message, Code.FailedPrecondition);

const hasAlert = (site: Site, device: Device, classification: string): boolean =>
  hostAlerts(site, device).some((alert) => alert.classifications.includes(classification));

function shownState(
  { state, device, config, hasPhonedHome }: Instance,
  isApplied: boolean,
): keyof typeof forge.TenantState {
  if (state === "PROVISIONING" && ASSIGNMENT_STEPS.includes(machineState(device))) return "INVALID";
  if (state === "READY" && config.os?.phoneHomeEnabled && !hasPhonedHome) return "PROVISIONING";
  return state === "READY" && !isApplied ? "CONFIGURING" : state;
}

function instanceView({ tenancy }: Site, instance: Instance): MessageInitShape<typeof forge.InstanceSchema> {
  // Addresses show once the DPU has reported.
  const reported = instance.state === "READY" || instance.state === "TERMINATING";
  const isApplied = tenancy.isNvlinkApplied(instance);
  return {
    id: { value: instance.id },
    machineId: { id: instance.machineId },
    metadata: instance.metadata,
    config: clone(forge.InstanceConfigSchema, instance.config),
    configVersion: versionText(instance.version, instance.versionAt),
    status: {
      tenant: { state: forge.TenantState[shownState(instance, isApplied)] },
      nvlink: { configsSynced: isApplied ? forge.SyncState.SYNCED : forge.SyncState.PENDING },
      network: { interfaces: instance.leases.map(({ address }) => ({ addresses: reported ? [address] : [] })) },
    },
  };
}

function checkConfig(config: forge.InstanceConfig | undefined): forge.InstanceConfig {
  if (!config?.tenant || !config.os || !config.network) throw invalid("Argument config is missing a part");
  const organisation = config.tenant.tenantOrganizationId;
  if (!/^[A-Za-z0-9_-]+$/.test(organisation)) throw invalid(`Tenant Org ${organisation} is not valid`);
  const { variant } = config.os;
  if (variant.case === undefined) throw invalid("Argument os.variant is missing");
  if (variant.case === "ipxe") {
    if (!variant.value.ipxeScript.trim()) throw invalid("The iPXE script is empty");
  } else if (variant.case !== "osImageId" || decodeUuid(variant.value) !== OS_IMAGE_ID) {
    throw precondition(`Image ${variant.value.value} does not exist`);
  }
  return clone(forge.InstanceConfigSchema, config);
}

function checkNetwork(device: Device, { network }: forge.InstanceConfig): void {
  if (device.flags.has("no_dpu")) {
    if (!network?.auto) throw invalid(`The zero-DPU host ${device.record?.id} takes only automatic networking`);
    throw new ConnectError("In-band segments are not simulated", Code.Unimplemented);
  }
  if (network?.auto) throw invalid("Automatic networking is only for zero-DPU hosts");
  if (!network?.interfaces.length) throw invalid("Only a zero-DPU host may have no interfaces");
}

/** Absent is the same as empty, so an update that leaves it out detaches the GPUs. */
const nvlinkOf = ({ nvlink }: forge.InstanceConfig): forge.InstanceNVLinkConfig =>
  nvlink ?? create(forge.InstanceNVLinkConfigSchema);

function freeHost(context: Context, { machineId, allowUnhealthyMachine }: forge.InstanceAllocationRequest): Machine {
  if (!machineId) throw invalid("Argument machine_id is missing");
  decodeIds("compute", [machineId]);
  if (!machineId.id.startsWith("fm100h"))
    throw invalid(`Machine ${machineId.id} can not be converted into an instance`);
  const machine = lookUp(context, "compute", machineId.id);
  if (!machine) throw notFound("Machine", machineId.id);
  const state = machineState(machine);
  if (state !== "Ready") throw invalid(`Could not create an instance given machine state ${state}`);
  if (context.site.tenancy.instanceOn(machine)) throw invalid("The machine is already used by another Instance");
  if (!allowUnhealthyMachine && hasAlert(context.site, machine, "PreventAllocations")) {
    throw precondition("The host is not available for allocation due to health probe alert");
  }
  return machine;
}

function lease({ tenancy }: Site, { networkSegmentId }: forge.InstanceInterfaceConfig): Instance["leases"][number] {
  const segment = tenancy.segments.get(decodeUuid(networkSegmentId));
  if (!segment?.vpcId) throw internal("Database Error: no rows returned by a query that expected one");
  if (segment.state === "PROVISIONING") throw invalid(`Network segment ${segment.id} is not yet ready`);
  if (segment.state === "TERMINATING") throw invalid(`Network segment ${segment.id} was requested to be deleted`);
  if (tenancy.vpcs.get(segment.vpcId)?.virtualization === forge.VpcVirtualizationType.FLAT) {
    throw invalid("A FLAT VPC is only for zero-DPU hosts");
  }
  const address = tenancy.freeAddress(segment);
  if (!address) throw new ConnectError(`No IP addresses are left in ${segment.prefix}`, Code.ResourceExhausted);
  return { segment, address };
}

function insert(context: Context, request: forge.InstanceAllocationRequest): Instance {
  const { site } = context;
  const id = newUuid(context, request.instanceId);
  const metadata = checkMetadata(context, request.metadata, id);
  const config = checkConfig(request.config);
  const device = freeHost(context, request);
  checkNetwork(device, config);
  if (site.tenancy.instances.has(id)) throw duplicateKey("instances");
  const instance: Instance = {
    id,
    device,
    machineId: device.record.id,
    metadata,
    config,
    bootedUserData: config.os?.userData,
    hasPhonedHome: false,
    version: 1,
    versionAt: site.now,
    state: "PROVISIONING",
    leases: (config.network?.interfaces ?? []).map((port) => lease(site, port)),
  };
  site.tenancy.instances.set(id, instance);
  return instance;
}

/** One transaction: all of them, or none. */
function allocate(context: Context, requests: forge.InstanceAllocationRequest[]): Instance[] {
  beginChange(context);
  const { tenancy } = context.site;
  const inserted: Instance[] = [];
  try {
    for (const request of requests) inserted.push(insert(context, request));
  } catch (error) {
    for (const { id } of inserted) tenancy.instances.delete(id);
    throw error;
  }
  for (const instance of inserted) tenancy.boot(instance);
  return inserted;
}

function requireInstance(context: Context, uuid: { value: string } | undefined): Instance {
  const id = decodeUuid(uuid);
  const instance = context.site.tenancy.instances.get(id);
  if (!instance) throw notFound("instance", id);
  context.call.macs.push(instance.device.mac);
  return instance;
}

export const instanceRpcs: Rpcs = {
  allocateInstance: {
    allow: SITE_AGENT_AND_ADMIN,
    handle: (request, context) => allocate(context, [request]).map((made) => instanceView(context.site, made))[0] ?? {},
  },

  allocateInstances: {
    allow: SITE_AGENT_AND_ADMIN,
    handle({ instanceRequests }, context) {
      if (instanceRequests.length === 0) throw invalid("A batch must hold at least one instance");
      return { instances: allocate(context, instanceRequests).map((made) => instanceView(context.site, made)) };
    },
  },

  findInstancesByIds: {
    allow: SITE_AGENT_AND_ADMIN,
    handle: ({ instanceIds }, { site }) => ({
      instances: findByUuids(site.tenancy.instances, instanceIds).map((found) => instanceView(site, found)),
    }),
  },

  findInstanceByMachineID: {
    allow: SITE_AGENT_AND_ADMIN,
    handle(machineId, context) {
      decodeIds("compute", [machineId]);
      const machine = lookUp(context, "compute", machineId.id);
      const instance = machine && context.site.tenancy.instanceOn(machine);
      return { instances: instance ? [instanceView(context.site, instance)] : [] };
    },
  },

  updateInstanceConfig: {
    allow: SITE_AGENT_AND_ADMIN,
    handle(request, context) {
      beginChange(context);
      if (!request.metadata) throw invalid("Argument metadata is missing");
      const config = checkConfig(request.config);
      const instance = requireInstance(context, request.instanceId);
      const metadata = checkMetadata(context, request.metadata, instance.id);
      if (instance.state === "TERMINATING") throw invalid("Cannot update a terminating instance");
      if (config.tenant?.tenantOrganizationId !== instance.config.tenant?.tenantOrganizationId) {
        throw invalid("The tenant organization cannot be modified");
      }
      checkNetwork(instance.device, config);
      const movesGpus = !equals(forge.InstanceNVLinkConfigSchema, nvlinkOf(config), nvlinkOf(instance.config));
      if (movesGpus && instance.state !== "READY") throw invalid("Instance is not Ready yet");
      const expected = request.ifVersionMatch;
      if (expected !== undefined && expected !== versionText(instance.version, instance.versionAt)) {
        throw precondition(`The instance did not have the expected version ${expected}`);
      }
      Object.assign(instance, { config, metadata, version: instance.version + 1, versionAt: context.site.now });
      return instanceView(context.site, instance);
    },
  },

  releaseInstance: {
    allow: SITE_AGENT_AND_ADMIN,
    handle({ id }, context) {
      beginChange(context);
      const instance = requireInstance(context, id);
      if (hasAlert(context.site, instance.device, "PreventInstanceDeletion")) {
        throw invalid("Instance release is blocked by a health alert");
      }
      context.site.tenancy.release(instance);
      return {};
    },
  },
};
