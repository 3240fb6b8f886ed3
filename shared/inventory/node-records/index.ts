export { FakeResourceFetcher, RecordingNotifier } from "./doubles.ts";
export * from "./fetcher.ts";
export type { ResourceNotifier } from "./notifiers.ts";
export * from "./schemas.ts";
export { getResourceRecord, listResourceRecords } from "./store.ts";
