// The managers as scripts get them: the primitives, with loops that guard, pace and confirm. No Lambda loads this folder.
import type { Expectation, PowerAction, Versions } from "../shared/managers/component.ts";
import type { Descriptor } from "../shared/managers/descriptor.ts";
import type { Presence } from "../shared/managers/observation.ts";
import type { Implementation, Manager } from "../shared/managers/primitives.ts";
import { createManager, ManagerRegistry as Registry } from "../shared/managers/registry.ts";
import { IMPLEMENTATIONS } from "../shared/managers/table.ts";
import type { NicoClient } from "../shared/nico/client.ts";
import { type Clock, systemClock } from "../shared/platform/clock.ts";
import { duration } from "../shared/platform/duration.ts";
import { bringUpControl, injectExpectation } from "./bring-up.ts";
import { type Answer, batched, type Result, readEach, type TargetInput } from "./each.ts";
import { type FirmwareAnswer, type FirmwareOptions, firmwareControl, getFirmwareStatus } from "./firmware.ts";
import { createPacer } from "./pacer.ts";
import { getPowerStatus, type PowerAnswer, type PowerOptions, powerControl } from "./power.ts";

/** Each method answers once for every target, in order, and one bad component does not stop the rest. */
export interface ComponentManager extends Manager {
  powerControl(targets: readonly TargetInput[], action: PowerAction, options?: PowerOptions): Promise<Result[]>;
  /** Reads each BMC, unless `fresh` is false. */
  getPowerStatus(targets: readonly TargetInput[], options?: { fresh?: boolean }): Promise<Answer<PowerAnswer>[]>;
  /** Schedules updates and returns. Throws, with nothing changed, if the versions or the window cannot be used. */
  firmwareControl(targets: readonly TargetInput[], options?: FirmwareOptions): Promise<Result[]>;
  /** A target may carry the `receipt` that `firmwareControl` gave for it. */
  getFirmwareStatus(
    targets: readonly TargetInput[],
    options?: { versions?: Versions },
  ): Promise<Answer<FirmwareAnswer>[]>;
  bringUpControl(targets: readonly TargetInput[]): Promise<Result[]>;
  getBringUpStatus(targets: readonly TargetInput[]): Promise<Answer<Presence>[]>;
  injectExpectation(expectations: readonly Expectation[]): Promise<Result[]>;
}

export interface Providers {
  nico: NicoClient;
  clock?: Clock;
}

/** Milliseconds, or text such as `2s`. */
export type PowerDelay = number | string;
export type Factory = (providers: Providers) => ComponentManager;

export interface FactorySpec {
  descriptor: Descriptor;
  factory: Factory;
}

export interface ManagerType {
  descriptor: Descriptor;
  /** `powerDelay` is the least time from the return of one power command to the start of the next. */
  factory(powerDelay?: PowerDelay): Factory;
  factorySpec(powerDelay?: PowerDelay): FactorySpec;
}

function createFactory(implementation: Implementation, powerDelay: PowerDelay): Factory {
  const delayMs = typeof powerDelay === "string" ? duration.safeParse(powerDelay).data : powerDelay;
  if (delayMs === undefined || !Number.isFinite(delayMs) || delayMs < 0) {
    throw new RangeError('powerDelay must be 0 or more milliseconds, or a duration such as "2s"');
  }

  return ({ nico, clock = systemClock }) => {
    if (!nico) throw new TypeError(`The ${implementation.descriptor.type} manager needs the provider nico`);
    const manager = createManager(implementation, nico, clock);
    const loop = { manager, nico, clock, pacer: createPacer(clock, delayMs) };
    return {
      ...manager,
      powerControl: (targets, action, options) => powerControl(loop, targets, action, options),
      getPowerStatus: (targets, options) => getPowerStatus(loop, targets, options),
      firmwareControl: (targets, options) => firmwareControl(loop, targets, options),
      getFirmwareStatus: (targets, options) => getFirmwareStatus(loop, targets, options),
      bringUpControl: (targets) => bringUpControl(loop, targets),
      getBringUpStatus: (targets) => readEach(targets, batched(targets, manager.locateAll)),
      injectExpectation: (expectations) => injectExpectation(loop, expectations),
    };
  };
}

function managerType(implementation: Implementation, defaultDelay: PowerDelay = 0): ManagerType {
  const { descriptor } = implementation;
  const factory = (powerDelay = defaultDelay): Factory => createFactory(implementation, powerDelay);
  return { descriptor, factory, factorySpec: (powerDelay) => ({ descriptor, factory: factory(powerDelay) }) };
}

export const compute = managerType(IMPLEMENTATIONS.compute, "2s");
export const nvswitch = managerType(IMPLEMENTATIONS.nvswitch);
export const powershelf = managerType(IMPLEMENTATIONS.powershelf);

export class ManagerRegistry extends Registry<ComponentManager> {}

/** The three NICo managers. `powerDelay` is in milliseconds, and paces trays only. */
export function createRegistry({ powerDelay, ...providers }: Providers & { powerDelay: number }): ManagerRegistry {
  const factories = [compute.factory(powerDelay), nvswitch.factory(), powershelf.factory()];
  return new ManagerRegistry(factories.map((factory) => factory(providers)));
}
