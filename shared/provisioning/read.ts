import { NicoError } from "../nico/errors.ts";
import { notFound, type RequestError } from "../platform/errors.ts";
import { certificateWarnings } from "./certificate.ts";
import { endpointAt, hostnameOf } from "./cloud-init.ts";
import { driftOf } from "./drift.ts";
import { gatherFacts } from "./plan/facts.ts";
import type { ProvisioningPorts } from "./ports.ts";
import { tokenSecret } from "./secrets.ts";
import { hostsOf, isCallingHome, kept, type NicoObject, type ResourceSet, setKey, sets, summaryOf } from "./set.ts";
import { ofKind, type ResourceSpec } from "./spec.ts";
import { isBusy, type Outputs, type SetView } from "./views.ts";

const INSTANCE_STATES = { planned: "creating", made: "creating", ready: "ready", removing: "deleting" } as const;

export const noSuchSet = (name: string): RequestError => notFound(`There is no set of resources named ${name}`);

export function outputsOf(set: ResourceSet, resource: string, { type }: Pick<ResourceSpec, "type">): Outputs {
  const own = <T extends NicoObject>(objects: T[]): T[] =>
    objects.filter((object) => object.resource === resource && object.phase !== "planned");
  if (type === "Scheduler") return { hosts: hostsOf(set, resource) };
  if (type === "Network") {
    const [vpc] = own(kept(set.vpcs));
    const segments = own(kept(set.segments)).map(({ name, id, prefix, gateway }) => [name, { id, prefix, gateway }]);
    const [partition] = own(kept(set.partitions));
    return { vpcId: vpc?.id, vni: vpc?.vni, nvlinkPartitionId: partition?.id, segments: Object.fromEntries(segments) };
  }
  const instances = own(set.instances);
  const server = kept(instances).find(({ role }) => role === "server")?.address;
  return {
    instances: instances.map(({ id, host, role, phase, address = null }) => {
      return { id, host, hostname: hostnameOf(resource, host.id), role, state: INSTANCE_STATES[phase], address };
    }),
    addresses: kept(instances).flatMap(({ address }) => address ?? []),
    ...(server && { endpoint: endpointAt(server), tokenSecret: tokenSecret(set, resource) }),
  };
}

/** Without a call from the host, NICo's READY says only that it has been told to boot. */
function unconfirmed(set: ResourceSet): string[] {
  return [...ofKind(set.resources, "workload")].flatMap(([name, spec]) => {
    const ready = kept(set.instances).filter(({ resource, phase }) => resource === name && phase === "ready");
    const silent = ready.filter((instance) => !isCallingHome(instance, spec)).length;
    const why = spec.type === "Deployment" ? "os.phoneHome is not set" : "an earlier release installed them";
    return silent > 0 ? `Nothing shows that ${silent} of the hosts of ${name} came up, because ${why}` : [];
  });
}

/** Inputs and outputs as they are stored, with nothing asked of NICo. */
export function viewOf(set: ResourceSet): SetView {
  const resources = Object.entries(set.resources).map(([name, inputs]) => [
    name,
    { inputs, outputs: outputsOf(set, name, inputs) },
  ]);
  return {
    ...summaryOf(set),
    resources: Object.fromEntries(resources),
    drift: null,
    driftError: null,
    warnings: unconfirmed(set),
  };
}

/** A set that is at rest is compared with NICo and the inventory. */
export async function readSet(ports: ProvisioningPorts, name: string): Promise<SetView> {
  const set = await sets.get(ports.store, setKey(name));
  if (!set) throw noSuchSet(name);
  const view = viewOf(set);
  view.warnings.push(...(await certificateWarnings(ports)));
  if (isBusy(set)) return view;
  try {
    return { ...view, drift: driftOf(set, await gatherFacts(ports, set)) };
  } catch (error) {
    if (error instanceof NicoError) return { ...view, driftError: error.message };
    throw error;
  }
}
