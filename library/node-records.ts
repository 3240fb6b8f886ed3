// What the package exports of node records, under the names that it was released with.

export {
  getNodeRecord as getResourceRecord,
  listNodeRecords as listResourceRecords,
} from "../shared/inventory/components/refresh-node-records.ts";
export {
  FakeNodeRecordFetcher as FakeResourceFetcher,
  RecordingNotifier,
} from "../shared/inventory/node-records/doubles.ts";
export {
  CachedNodeRecordFetcher as CachedResourceFetcher,
  type FetchOptions,
  type HostAddress,
  type NodeRecordFetcher as ResourceFetcher,
  type NodeRecordFetcherOptions as ResourceFetcherOptions,
  type NodeRecordSource as ResourceSource,
} from "../shared/inventory/node-records/fetcher.ts";
export type { NodeRecordNotifier as ResourceNotifier } from "../shared/inventory/node-records/notifiers.ts";
export {
  type ComponentStatusUpdated,
  type ComponentUpdated,
  componentStatusUpdatedSchema,
  componentUpdatedSchema,
  type FetchedNodeRecord as FetchedResources,
  fetchedNodeRecordSchema as fetchedResourcesSchema,
  type Hardware,
  hardwareSchema,
  type NodeRecord as ResourceRecord,
  type NodeSpec as ResourceSpec,
  type NodeStatus as ResourceStatus,
  nodeRecordSchema as resourceRecordSchema,
  nodeSpecSchema as resourceSpecSchema,
  nodeStatusSchema as resourceStatusSchema,
  type Quantities,
  type Surroundings,
  surroundingsSchema,
  TAINT_KEYS,
  type Taint,
} from "../shared/inventory/shapes/node-record.ts";
