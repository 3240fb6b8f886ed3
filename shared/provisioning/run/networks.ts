import { Forge, VpcVirtualizationType } from "../../nico/wire-forge.ts";
import { segmentDigest, vpcDigest } from "../digests.ts";
import { findSegments, findVpcs } from "../observe.ts";
import { gatewayOf } from "../prefixes.ts";
import { kept, type Segment, segmentRef, type Vpc } from "../set.ts";
import { ofKind, segmentsOf } from "../spec.ts";
import { declared, type Kind, make, metadataOf, planned, remove } from "./objects.ts";
import type { Run, Waiting } from "./run.ts";

const VIRTUALIZATION = { ethernet: VpcVirtualizationType.ETHERNET_VIRTUALIZER, fnn: VpcVirtualizationType.FNN };

const vpcKind: Kind<Vpc> = {
  list: ({ vpcs }) => vpcs,
  store: (vpcs) => ({ vpcs }),
  label: ({ resource }) => `the VPC of ${resource}`,
  find: findVpcs,
  learn: (vpc, { vni }) => ({ ...vpc, vni }),
  isReady: () => true,
  remove: ({ ports }, { id }) => ports.nico.send(Forge.method.deleteVpc, { id: { value: id } }),
};

const segmentKind: Kind<Segment> = {
  list: ({ segments }) => segments,
  store: (segments) => ({ segments }),
  label: (segment) => `the segment ${segmentRef(segment)}`,
  find: findSegments,
  learn: (segment) => segment,
  isReady: ({ state }) => state === "READY",
  remove: ({ ports }, { id }) => ports.nico.send(Forge.method.deleteNetworkSegment, { id: { value: id } }),
};

export const removeSegments = (run: Run): Promise<Waiting> => remove(run, segmentKind);
export const removeVpcs = (run: Run): Promise<Waiting> => remove(run, vpcKind);

export async function makeVpcs(run: Run): Promise<Waiting> {
  const { nico, clock } = run.ports;
  const networks = ofKind(run.set.resources, "network");
  const fresh = [...networks]
    .filter(([name]) => !kept(run.set.vpcs).some(({ resource }) => resource === name))
    .map(([name, spec]) => planned(clock, name, vpcDigest(spec)));
  if (fresh.length > 0) await run.progress({ vpcs: [...run.set.vpcs, ...fresh] });

  function send({ id, resource }: Vpc): Promise<unknown> {
    const { tenant, virtualization } = declared(networks.get(resource));
    return nico.send(Forge.method.createVpc, {
      id: { value: id },
      tenantOrganizationId: tenant,
      networkVirtualizationType: VIRTUALIZATION[virtualization],
      metadata: metadataOf(run.set, resource),
    });
  }
  return make(run, vpcKind, async (now) => ({ now, send }));
}

export async function makeSegments(run: Run): Promise<Waiting> {
  const { nico, clock } = run.ports;
  const specs = segmentsOf(run.set.resources);
  const existing = kept(run.set.segments).map(segmentRef);
  const fresh = [...specs]
    .filter(([ref]) => !existing.includes(ref))
    .map(([, spec]) => ({
      ...planned(clock, spec.network, segmentDigest(spec)),
      vpcId: declared(kept(run.set.vpcs).find(({ resource }) => resource === spec.network)).id,
      name: spec.name,
      prefix: spec.prefix,
      gateway: gatewayOf(spec),
    }));
  if (fresh.length > 0) await run.progress({ segments: [...run.set.segments, ...fresh] });

  function send(segment: Segment): Promise<unknown> {
    const { id, vpcId, resource, name, prefix, gateway } = segment;
    const { mtu, reserveFirst } = declared(specs.get(segmentRef(segment)));
    return nico.send(Forge.method.createNetworkSegment, {
      id: { value: id },
      vpcId: { value: vpcId },
      name: `${run.set.name}-${resource}-${name}`,
      mtu,
      prefixes: [{ prefix, gateway, reserveFirst }],
    });
  }
  return make(run, segmentKind, async (now) => ({ now, send }));
}
