export * from "./client/index.ts";
export type { Answer, Failure, Result, TargetInput } from "./library/each.ts";
export type { FirmwareAnswer, FirmwareOptions } from "./library/firmware.ts";
export * from "./library/manager.ts";
export * from "./library/node-records.ts";
export type { PowerAnswer, PowerOptions } from "./library/power.ts";
export type { ComponentView } from "./shared/api/components/views.ts";
export * from "./shared/api/events.ts";
export type { RackView } from "./shared/api/racks/views.ts";
export { type ManagedType, managedTypeSchema } from "./shared/hardware/types.ts";
export {
  type ConditionChanged,
  conditionChangedSchema,
  type StatusView,
  statusViewSchema,
} from "./shared/health/conditions/views.ts";
export { type Check, type DoctorView, doctorViewSchema } from "./shared/health/doctor/views.ts";
export * from "./shared/inventory/drift/views.ts";
export * from "./shared/managers/component.ts";
export { type Capability, capabilitySchema, type Descriptor, descriptorSchema } from "./shared/managers/descriptor.ts";
export { ComponentError, type ErrorClass } from "./shared/managers/errors.ts";
export type { FirmwareStatus, Observation, PowerReading, Presence } from "./shared/managers/observation.ts";
export type {
  FirmwareQuery,
  FirmwareStart,
  ObserveOptions,
  Primitives,
  Sighting,
} from "./shared/managers/primitives.ts";
export type { BeforeChange, Undo } from "./shared/managers/undo.ts";
export { createNicoClient, NicoClient, type NicoTimeouts } from "./shared/nico/client.ts";
export * from "./shared/nico/connection.ts";
export { NicoError } from "./shared/nico/errors.ts";
export type { Action, AdminRequest, OperationRequest } from "./shared/operations/request.ts";
export type { DryRunView, OperationView, ResultView, TaskView } from "./shared/operations/views.ts";
export { type Clock, systemClock } from "./shared/platform/clock.ts";
