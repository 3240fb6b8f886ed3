// What the package exports of node records, under the names that it was released with.
export { FakeNodeRecordFetcher as FakeResourceFetcher, RecordingNotifier } from "./doubles.ts";
export {
  CachedNodeRecordFetcher as CachedResourceFetcher,
  type FetchOptions,
  type HostAddress,
  type NodeRecordFetcher as ResourceFetcher,
  type NodeRecordFetcherOptions as ResourceFetcherOptions,
  type NodeRecordSource as ResourceSource,
} from "./fetcher.ts";
export type { NodeRecordNotifier as ResourceNotifier } from "./notifiers.ts";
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
} from "./schemas.ts";
export { getNodeRecord as getResourceRecord, listNodeRecords as listResourceRecords } from "./store.ts";
