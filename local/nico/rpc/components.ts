import { common, forge } from "../../../shared/nico/wire.ts";
import { hasNoManager } from "../site/component-update.ts";
import { bmcError, commandPower } from "../site/hardware.ts";
import { putReport } from "../site/health.ts";
import type { Device, DeviceType, PowerAction } from "../site/model.ts";
import type { Site } from "../site/site.ts";
import { decodeIds, internal, invalid, lookUp, type Machine, type Recorded, unimplemented } from "./arguments.ts";
import { backendOf } from "./backends.ts";
import { type Context, FLOW_AND_ADMIN, type Rpcs } from "./call.ts";
import { noteSignal, sendPower, setDesiredPower } from "./power.ts";
import { reportView } from "./views.ts";

const Status = forge.ComponentManagerStatusCode;
const KIND = { compute: "machine", nvswitch: "switch", powershelf: "power shelf" } as const;
const ACTIONS: Partial<Record<common.SystemPowerControl, PowerAction>> = {
  [common.SystemPowerControl.ON]: "On",
  [common.SystemPowerControl.GRACEFUL_SHUTDOWN]: "GracefulShutdown",
  [common.SystemPowerControl.FORCE_OFF]: "ForceOff",
  [common.SystemPowerControl.GRACEFUL_RESTART]: "GracefulRestart",
  [common.SystemPowerControl.FORCE_RESTART]: "ForceRestart",
  [common.SystemPowerControl.AC_POWERCYCLE]: "ACPowercycle",
};
const PARTS = { nvswitch: ["bmc", "cpld", "bios", "nvos"], powershelf: ["pmc", "psu"] };
const TRAYS_UNSUPPORTED = "firmware management is not supported by the core compute tray backend";

interface Result {
  componentId: string;
  status: forge.ComponentManagerStatusCode;
  error: string;
}

interface Targets {
  type: DeviceType;
  ids: string[];
}

function result(componentId: string, error = "", failure = Status.INTERNAL_ERROR): Result {
  return { componentId, status: error ? failure : Status.SUCCESS, error };
}

function targetsOf(target: forge.GetComponentInventoryRequest["target"]): Targets {
  if (!target.case) throw invalid("target is required");
  if (target.case === "machineIds") return { type: "compute", ids: decodeIds("compute", target.value.machineIds) };
  const type = target.case === "switchIds" ? "nvswitch" : "powershelf";
  return { type, ids: decodeIds(type, target.value.ids) };
}

function requireManager(site: Site): void {
  if (hasNoManager(site)) throw unimplemented("component manager is not configured");
}

function missingDetail(site: Site, device: Device): string | undefined {
  if (!device.nvos) return undefined;
  const nvos = site.expectationOf(device)?.nvos;
  if (!nvos?.macs.includes(device.nvos.mac)) return "NVOS MAC or IP not available";
  return nvos.user && nvos.password ? undefined : "NVOS credentials unavailable";
}

/** The devices that the backend can address, and a failure for each of the rest, which come first in a reply. */
function resolve(context: Context, { type, ids }: Targets): { devices: Recorded[]; failures: Result[] } {
  const devices: Recorded[] = [];
  const failures: Result[] = [];
  for (const id of ids) {
    const device = lookUp(context, type, id);
    const error = device ? missingDetail(context.site, device) : `${KIND[type]} not found in database`;
    if (device && !error) devices.push(device);
    else failures.push(result(id, error));
  }
  return { devices, failures };
}

/** NICo marks the host and sets its desired state itself. Its Replace report evicts anyone else's for good. */
function prepareHost(site: Site, machine: Machine, action: PowerAction): void {
  const source = "component_power_control";
  const desired = action === "GracefulShutdown" || action === "ForceOff" ? "Off" : "On";
  putReport(site, machine.record, source, "Replace", []);
  if (machine.host.power.desired !== desired) setDesiredPower(site, machine, desired);
  machine.record.reports.delete(source);
}

const isQueued = ({ config }: Site, bypass = false): boolean =>
  config.core === "nested" && config.useStateController && !bypass;

const queuedActions = new WeakMap<Device, PowerAction>();

/** The state controller keeps the newest request, and runs it at a later pass. A failure shows only as a state. */
function queuePower(context: Context, device: Recorded, action: PowerAction): string | undefined {
  const { site } = context;
  if (device.type === "powershelf" && !["On", "GracefulShutdown", "ForceOff"].includes(action)) {
    return "the state controller supports PowerOn and PowerOff only";
  }
  noteSignal(context, device, false);
  queuedActions.set(device, action);
  const isIdle = (): boolean => ["ready", "error"].includes(device.record.state);
  site.after(site.timings.machineLoop, function pass() {
    if (!queuedActions.has(device) || !device.record) return;
    const wasIdle = isIdle();
    if (wasIdle) site.setState(device, "maintenance");
    site.after(site.timings.machineLoop, wasIdle ? run : pass);
  });
  function run(): void {
    const newest = queuedActions.get(device) ?? action;
    queuedActions.delete(device);
    site.setState(
      device,
      (bmcError(site, device) ?? commandPower(site, device, newest, "command")) ? "error" : "ready",
    );
  }
  return undefined;
}

function requireJsonObject(text: string): void {
  let value: unknown;
  try {
    value = JSON.parse(text);
  } catch {
    throw invalid("target_version must contain valid SOT JSON");
  }
  if (typeof value !== "object" || !value || Array.isArray(value)) {
    throw invalid("target_version must contain a SOT JSON object");
  }
}

function firmwareOrder(site: Site, request: forge.UpdateComponentFirmwareRequest): Targets & { parts: string[] } {
  const { target, accessToken, targetVersion } = request;
  const { core, backend } = site.config;
  if (!target.case) throw invalid("target is required");
  if (target.case === "computeTrays") throw internal(TRAYS_UNSUPPORTED);
  if (target.case === "racks" && core === "flat" && !accessToken) throw invalid("access_token is required");
  const takesJson = core === "nested" && backend === "rms";
  const viaRack = isQueued(site, request.bypassStateController);
  if (takesJson || viaRack) requireJsonObject(targetVersion);
  if (target.case === "racks" || viaRack) throw unimplemented("rack maintenance is not simulated");
  if (accessToken && !takesJson) {
    throw unimplemented("firmware updates with an access token are not supported by this backend");
  }
  const switches = target.case === "switches";
  const type = switches ? "nvswitch" : "powershelf";
  const list = switches ? target.value.switchIds : target.value.powerShelfIds;
  const field = switches ? "switch_ids" : "power_shelf_ids";
  if (!list) throw invalid(`${field} is required`);
  if (list.ids.length === 0) throw invalid(`${field} must not be empty`);
  const parts = target.value.components.map((component) => {
    const part = PARTS[type][component - 1];
    if (!part) throw invalid(`unknown component: ${component}`);
    return part;
  });
  return { type, ids: decodeIds(type, list.ids), parts };
}

export const componentRpcs: Rpcs = {
  componentPowerControl: {
    allow: FLOW_AND_ADMIN,
    takes: "bmcCommand",
    bmcs({ target }, site) {
      const { type, ids } = targetsOf(target);
      return ids.map((id) => site.byId[type].get(id));
    },
    handle(request, context) {
      const { site, call } = context;
      requireManager(site);
      const action = ACTIONS[request.action];
      if (!action) throw invalid("unknown power action");
      call.action = `SYSTEM_POWER_CONTROL_${common.SystemPowerControl[request.action]}`;
      const { devices, failures } = resolve(context, targetsOf(request.target));
      const results = devices.map((device) => {
        const { id } = device.record;
        if (device.host) prepareHost(site, device as Machine, action);
        else if (isQueued(site, request.bypassStateController)) return result(id, queuePower(context, device, action));
        const backend = device.host ? undefined : backendOf(site);
        const obstacle = backend?.obstacle(device);
        site.explorer.request(device);
        return result(id, obstacle ?? sendPower(context, device, backend?.powerAction(action) ?? action));
      });
      return { results: [...failures, ...results] };
    },
  },

  getComponentInventory: {
    allow: FLOW_AND_ADMIN,
    handle({ target }, context) {
      const { type, ids } = targetsOf(target);
      const entries = ids.map((id) => {
        const device = lookUp(context, type, id);
        if (!device?.endpoint) return { result: result(id, `no explored endpoint found for ${id}`, Status.NOT_FOUND) };
        return { result: result(id), report: reportView(device, device.endpoint) };
      });
      return { entries };
    },
  },

  updateComponentFirmware: {
    allow: FLOW_AND_ADMIN,
    takes: "bmcCommand",
    handle(request, context) {
      const { site } = context;
      requireManager(site);
      const order = firmwareOrder(site, request);
      const { devices, failures } = resolve(context, order);
      const backend = backendOf(site);
      if (site.config.backend === "nsm" && order.type === "powershelf" && devices.length === 0) {
        throw invalid("request must populate either upgrades or targets");
      }
      const results = devices.map((device) => {
        const refusal = backend.update(device, order.parts, request.targetVersion);
        noteSignal(context, device, !refusal && !bmcError(site, device));
        return result(device.record.id, refusal);
      });
      return { results: [...failures, ...results] };
    },
  },

  getComponentFirmwareStatus: {
    allow: FLOW_AND_ADMIN,
    handle({ target }, context) {
      requireManager(context.site);
      if (target.case === "machineIds" || target.case === "rackIds") {
        throw unimplemented("firmware status for this target is not supported via this RPC");
      }
      const { devices, failures } = resolve(context, targetsOf(target));
      const backend = backendOf(context.site);
      const rows = devices.flatMap((device) =>
        backend.status(device).map(({ state, error, version }) => ({
          result: result(device.record.id, error),
          state: forge.FirmwareUpdateState[`FW_STATE_${state}`],
          targetVersion: version,
        })),
      );
      return { statuses: [...failures.map((failure) => ({ result: failure })), ...rows] };
    },
  },

  listComponentFirmwareVersions: {
    allow: FLOW_AND_ADMIN,
    handle({ target }, context) {
      const unmanaged = (hasNoManager(context.site) || isQueued(context.site)) && target.case !== "powerShelfIds";
      if (target.case === "rackIds" || (target.case && unmanaged)) {
        throw unimplemented("listing firmware versions is not supported for RMS");
      }
      const targets = targetsOf(target);
      requireManager(context.site);
      if (targets.type === "compute") throw internal(TRAYS_UNSUPPORTED);
      const { devices, failures } = resolve(context, targets);
      const backend = backendOf(context.site);
      const offers = devices.map((device) => {
        const { versions, error } = backend.list(device);
        return { result: result(device.record.id, error), versions };
      });
      return { devices: [...failures.map((failure) => ({ result: failure })), ...offers] };
    },
  },
};
