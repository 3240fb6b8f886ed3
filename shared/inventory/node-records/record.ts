import { carriesTenants } from "../../hardware/types.ts";
import { toTimestamp } from "../../platform/clock.ts";
import { storedAlike } from "../keys.ts";
import { type Latch, latchOver } from "../latches/latches.ts";
import { hasBmc } from "../names.ts";
import type { Component } from "../shapes/component-record.ts";
import { type Hardware, type NodeRecord, type Surroundings, TAINT_KEYS, type Taint } from "../shapes/node-record.ts";
import type { RackSpec } from "../shapes/rack-spec.ts";
import { judgeHost } from "./conditions.ts";

const nothing = (): Hardware["capacity"] => ({ cpu: 0, memoryMiB: 0, gpu: 0 });

/** Only a host has a node record. */
export const isHost = (component: Component): boolean => carriesTenants(component) && hasBmc(component);

function known(values: Record<string, string | number | undefined>): Record<string, string> {
  return Object.fromEntries(
    Object.entries(values).flatMap(([name, value]) => (value === undefined ? [] : [[name, String(value)]])),
  );
}

export function surroundingsOf(host: Component, rack: RackSpec, latches: readonly Latch[]): Surroundings {
  return {
    labels: rack.labels,
    properties: known({ rack: rack.name, powerDomain: rack.powerDomain, ...rack.location }),
    leak: latchOver(latches, host)?.message,
  };
}

function taintsOf({ hold, blockedBy = [] }: Component, leak: string | undefined): Taint[] {
  const taints: Taint[] = blockedBy.map((value) => ({ key: TAINT_KEYS.alert, value, effect: "NoSchedule" }));
  if (hold) taints.unshift({ key: TAINT_KEYS.hold, value: hold.reason, effect: "NoSchedule" });
  if (leak !== undefined) taints.unshift({ key: TAINT_KEYS.leak, value: leak, effect: "NoExecute" });
  return taints;
}

/** Without `surroundings`, the host's own copy of them is used. */
export function toNodeRecord(host: Component, surroundings = host.surroundings): NodeRecord {
  const { id, rack, name, serial, manufacturer, model, slot, tenant } = host;
  const hardware = host.hardware ?? { capacity: nothing(), cpu: null, gpus: [], topology: { devices: [] } };
  const isFree = host.bringUp === "ready" && !host.flashing && tenant === "none";
  return {
    id,
    rack,
    name,
    spec: {
      labels: { ...surroundings?.labels },
      properties: { ...known({ name, serial, manufacturer, model, rack, slot }), ...surroundings?.properties },
      taints: taintsOf(host, surroundings?.leak),
    },
    status: {
      ...hardware,
      allocatable: isFree ? { ...hardware.capacity } : nothing(),
      nicoId: host.nicoId ?? null,
      tenant,
      conditions: judgeHost(host).map((condition) => ({
        ...condition,
        lastTransitionTime: toTimestamp(host.flippedAt?.[condition.type] ?? host.installedAt),
      })),
    },
  };
}

/** The one comparison behind both the events and the notifiers. */
export function compareRecords(before: NodeRecord, after: NodeRecord): { spec: boolean; status: boolean } {
  return { spec: !storedAlike(before.spec, after.spec), status: !storedAlike(before.status, after.status) };
}
