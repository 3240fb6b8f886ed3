import type { MessageInitShape } from "@bufbuild/protobuf";
import ipaddr from "ipaddr.js";
import { forge } from "../../../shared/nico/wire.ts";
import { type Partition, partitionIdsOf, type Segment, SITE_FABRIC_PREFIX, type Vpc } from "../site/tenancy.ts";
import { internal, invalid, notFound } from "./arguments.ts";
import type { Rpcs } from "./call.ts";
import {
  beginChange,
  checkMetadata,
  decodeUuid,
  duplicateKey,
  findByUuids,
  newUuid,
  SITE_AGENT,
  SITE_AGENT_AND_ADMIN,
} from "./tenant-arguments.ts";

const FIRST_VNI = 60_000;

function contains(outer: string, inner: string): boolean {
  const [range, bits] = ipaddr.parseCIDR(outer);
  const [address, innerBits] = ipaddr.parseCIDR(inner);
  return range.kind() === address.kind() && bits <= innerBits && address.match(range, bits);
}

function vpcView(vpc: Vpc): MessageInitShape<typeof forge.VpcSchema> {
  return {
    id: { value: vpc.id },
    tenantOrganizationId: vpc.tenant,
    networkVirtualizationType: vpc.virtualization,
    metadata: vpc.metadata,
    status: { vni: vpc.vni },
  };
}

function segmentView(segment: Segment, core: string): MessageInitShape<typeof forge.NetworkSegmentSchema> {
  const { id, name, mtu, prefix, gateway, reserveFirst } = segment;
  const vpcId = segment.vpcId === undefined ? undefined : { value: segment.vpcId };
  const prefixes = [{ prefix, gateway, reserveFirst }];
  const state = forge.TenantState[segment.state];
  return {
    id: { value: id },
    config: { vpcId, mtu, prefixes },
    status: { tenantState: state },
    metadata: { name },
    ...(core === "flat" && { vpcId, name, prefixes, state }),
  };
}

function partitionView(partition: Partition): MessageInitShape<typeof forge.NVLinkLogicalPartitionSchema> {
  return {
    id: { value: partition.id },
    config: { metadata: { name: partition.name }, tenantOrganizationId: partition.tenant },
    status: { state: forge.TenantState[partition.state] },
  };
}

export const networkRpcs: Rpcs = {
  createVpc: {
    allow: SITE_AGENT,
    handle(request, context) {
      beginChange(context);
      const { vpcs } = context.site.tenancy;
      const id = newUuid(context, request.id);
      const metadata = checkMetadata(context, request.metadata, id);
      if (vpcs.has(id)) throw duplicateKey("vpcs");
      const virtualization = request.networkVirtualizationType ?? forge.VpcVirtualizationType.ETHERNET_VIRTUALIZER;
      const vni = FIRST_VNI + vpcs.size;
      const vpc = { id, tenant: request.tenantOrganizationId, virtualization, metadata, vni, deleted: false };
      vpcs.set(id, vpc);
      return vpcView(vpc);
    },
  },

  findVpcsByIds: {
    allow: SITE_AGENT_AND_ADMIN,
    handle: ({ vpcIds }, { site }) => ({
      vpcs: findByUuids(site.tenancy.vpcs, vpcIds)
        .filter((vpc) => !vpc.deleted)
        .map(vpcView),
    }),
  },

  // It does not look for segments or instances that are still there.
  deleteVpc: {
    allow: SITE_AGENT,
    handle(request, context) {
      beginChange(context);
      const id = decodeUuid(request.id);
      const vpc = context.site.tenancy.vpcs.get(id);
      if (!vpc || vpc.deleted) throw notFound("vpc", id);
      vpc.deleted = true;
      return {};
    },
  },

  createNetworkSegment: {
    allow: SITE_AGENT,
    handle(request, context) {
      beginChange(context);
      const { tenancy, config } = context.site;
      const id = newUuid(context, request.id);
      const vpcId = request.vpcId && decodeUuid(request.vpcId);
      const [first] = request.prefixes;
      if (!first) throw invalid("Prefixes are empty");
      for (const { prefix } of request.prefixes) {
        if (!ipaddr.isValidCIDR(prefix)) throw internal(`Unable to parse string into IP Network: ${prefix}`);
        if (!contains(SITE_FABRIC_PREFIX, prefix)) throw invalid(`${prefix} is not in the site fabric prefixes`);
        if (ipaddr.parseCIDR(prefix)[1] > 30) throw invalid("/31 and /32 are not allowed for tenant segments");
      }
      if (request.prefixes.length > 1) throw invalid("Only one prefix of each address family is allowed");
      if (vpcId && tenancy.vpcs.get(vpcId)?.deleted !== false) throw internal(`VPC ID: ${vpcId} not found`);
      if (tenancy.segments.has(id)) throw duplicateKey("network_segments");
      const { prefix, gateway, reserveFirst } = first;
      for (const other of tenancy.segments.values()) {
        if (contains(other.prefix, prefix) || contains(prefix, other.prefix)) {
          throw invalid("Prefix overlaps with an existing one");
        }
      }
      const { name, mtu = 9000 } = request;
      const segment: Segment = { id, vpcId, name, mtu, prefix, gateway, reserveFirst, state: "PROVISIONING" };
      tenancy.addSegment(segment);
      return segmentView(segment, config.core);
    },
  },

  findNetworkSegmentsByIds: {
    allow: SITE_AGENT_AND_ADMIN,
    handle: ({ networkSegmentsIds }, { site }) => ({
      networkSegments: findByUuids(site.tenancy.segments, networkSegmentsIds).map((segment) =>
        segmentView(segment, site.config.core),
      ),
    }),
  },

  deleteNetworkSegment: {
    allow: SITE_AGENT_AND_ADMIN,
    handle(request, context) {
      beginChange(context);
      const { tenancy } = context.site;
      const id = decodeUuid(request.id);
      const segment = tenancy.segments.get(id);
      if (!segment) throw notFound("network segment", id);
      if (tenancy.leasedIn(segment).length > 0) throw invalid("A segment with allocated addresses can't be deleted");
      tenancy.drainSegment(segment);
      return {};
    },
  },

  // These three answer alike whether or not the site manages NVLink.
  createNVLinkLogicalPartition: {
    allow: SITE_AGENT_AND_ADMIN,
    handle({ id: wanted, config }, context) {
      beginChange(context);
      if (!config) throw invalid("Argument config is missing");
      const { partitions } = context.site.tenancy;
      const id = newUuid(context, wanted);
      const { name } = checkMetadata(context, config.metadata, id);
      if (partitions.has(id)) throw duplicateKey("nvlink_logical_partitions");
      const partition: Partition = { id, name, tenant: config.tenantOrganizationId, state: "READY" };
      partitions.set(id, partition);
      return partitionView(partition);
    },
  },

  findNVLinkLogicalPartitionsByIds: {
    allow: SITE_AGENT_AND_ADMIN,
    handle: ({ partitionIds }, { site }) => ({
      partitions: findByUuids(site.tenancy.partitions, partitionIds).map(partitionView),
    }),
  },

  deleteNVLinkLogicalPartition: {
    allow: SITE_AGENT_AND_ADMIN,
    handle(request, context) {
      beginChange(context);
      const { tenancy } = context.site;
      const id = decodeUuid(request.id);
      const partition = tenancy.partitions.get(id);
      if (!partition) throw notFound("logical_partition", id);
      if ([...tenancy.instances.values()].flatMap(partitionIdsOf).includes(id)) {
        throw invalid("The logical partition is still referenced by instances");
      }
      tenancy.deletePartition(partition);
      return {};
    },
  },
};
