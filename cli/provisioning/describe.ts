import type { Change, Outputs, SetView } from "../../shared/provisioning/views.ts";
import { aligned, fields, indented, section, stateWord, table } from "../frame/format.ts";
import { type Line, type Style, styled } from "../frame/text.ts";

const LONGEST_VALUE = 70;
const MARKS: Record<Change["action"], [string, Style]> = {
  create: ["+", "green"],
  update: ["~", "yellow"],
  delete: ["-", "red"],
  none: ["=", "dim"],
};

function shown(value: unknown): string {
  const text = value === null ? "(none)" : JSON.stringify(value);
  return text.length > LONGEST_VALUE ? `${text.slice(0, LONGEST_VALUE)}…` : text;
}

export function describeChanges(changes: readonly Change[]): Line[] {
  return changes.flatMap(({ resource, type, action, differences, effects }) => {
    const [mark, style] = MARKS[action];
    const details = [
      ...differences.map(({ field, from, to }) => `${field}: ${shown(from)} → ${shown(to)}`),
      ...effects.map((effect) => (effect.startsWith("Wipes") ? styled("red", effect) : effect)),
    ];
    return [[styled(style, `${mark} ${resource}`), ` (${type})`], ...indented(indented(details))];
  });
}

function describeOutputs({ hosts = [], segments = {}, instances = [], ...single }: Outputs): Line[] {
  return [
    ...fields({
      VPC: single.vpcId,
      "NVLink partition": single.nvlinkPartitionId,
      Endpoint: single.endpoint,
      "Token secret": single.tokenSecret,
    }),
    ...aligned(hosts.map(({ name, rack, id }) => [name, rack, id])),
    ...aligned(Object.entries(segments).map(([name, { prefix, id }]) => [name, prefix, id])),
    ...table(instances, {
      host: ({ host }) => host.name,
      role: ({ role }) => role,
      state: ({ state }) => stateWord(state),
      address: ({ address }) => address,
      hostname: ({ hostname }) => hostname,
    }),
  ];
}

export function describeSet({ name, state, resources, drift, ...set }: SetView): Line[] {
  return [
    [`${name} is `, stateWord(state), state === "failed" ? `: ${set.error?.message}` : "."],
    ...fields({ "Waiting on": set.waitingOn, "Managed by": set.owner, "Drift unknown": set.driftError }),
    ...Object.entries(resources).flatMap(([resource, { inputs, outputs }]) =>
      section(`${resource} (${inputs.type})`, describeOutputs(outputs)),
    ),
    ...section("Drift", aligned((drift ?? []).map(({ resource, kind, message }) => [resource, kind, message]))),
    ...section("Warnings", set.warnings),
  ];
}
