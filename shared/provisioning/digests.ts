// For each object in NICo, a digest of the inputs that only replacing it can change.
import { digestOf } from "../platform/canonical.ts";
import { gatewayOf } from "./prefixes.ts";
import type { ResourceSet } from "./set.ts";
import { type NetworkSpec, type SegmentSpec, secretKey, type WorkloadSpec } from "./spec.ts";

/** Also that of the network's NVLink partition. Saying `nvlink: true` is the same as leaving it out. */
export const vpcDigest = ({ tenant, virtualization, nvlink = true }: NetworkSpec): string =>
  digestOf({ tenant, virtualization, ...(!nvlink && { nvlink }) });

export const segmentDigest = (spec: SegmentSpec): string =>
  digestOf([spec.prefix, gatewayOf(spec), spec.reserveFirst, spec.mtu]);

/** Cloud-init runs once, so all that goes into it counts. The order of a list that is really a set does not. */
export function instanceDigest({ variables }: ResourceSet, resource: string, spec: WorkloadSpec): string {
  const { hosts: _hosts, labels: _labels, sshKeys, secretEnv, ...installed } = spec;
  const versions = Object.fromEntries(secretEnv.map((name) => [name, variables?.versions[secretKey(resource, name)]]));
  return digestOf({ ...installed, sshKeys: sshKeys.toSorted(), versions });
}
