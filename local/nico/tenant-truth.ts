import type { Site } from "./site/site.ts";
import { type Instance, type Partition, partitionIdsOf, type Segment } from "./site/tenancy.ts";

/** What tenants really have in NICo. Deleted VPCs and partitions are left out. */
export interface TenantTruth {
  vpcs: { id: string; name: string; tenant: string }[];
  segments: Segment[];
  partitions: Partition[];
  instances: {
    id: string;
    name: string;
    tenant: string;
    mac: string;
    state: Instance["state"];
    segmentIds: string[];
    addresses: string[];
    /** One for each GPU that is in a partition. */
    partitionIds: string[];
    /** The cloud-init text that the host was installed with. */
    userData: string | undefined;
  }[];
}

export function tenantTruthOf({ tenancy }: Site): TenantTruth {
  return {
    vpcs: [...tenancy.vpcs.values()]
      .filter((vpc) => !vpc.deleted)
      .map(({ id, metadata, tenant }) => ({ id, name: metadata.name, tenant })),
    segments: [...tenancy.segments.values()].map((segment) => ({ ...segment })),
    partitions: [...tenancy.partitions.values()].flatMap((each) => (each.state === "READY" ? { ...each } : [])),
    instances: [...tenancy.instances.values()].map(({ id, metadata, config, device, state, leases, ...instance }) => ({
      id,
      name: metadata.name,
      tenant: config.tenant?.tenantOrganizationId ?? "",
      mac: device.mac,
      state,
      segmentIds: leases.map(({ segment }) => segment.id),
      addresses: leases.map(({ address }) => address),
      partitionIds: partitionIdsOf({ config }),
      userData: instance.bootedUserData,
    })),
  };
}
