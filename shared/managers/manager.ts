import type { NicoClient } from "../nico/client.ts";
import { type Clock, systemClock } from "../platform/clock.ts";
import { duration } from "../platform/duration.ts";
import type { Expectation, PowerAction, Versions } from "./component.ts";
import type { Descriptor } from "./descriptor.ts";
import { type Driver, withComponentErrors } from "./driver.ts";
import { bringUpControl, getBringUpStatus, injectExpectation } from "./loops/bring-up.ts";
import type { Answer, Result, TargetInput } from "./loops/each.ts";
import { type FirmwareAnswer, type FirmwareOptions, firmwareControl, getFirmwareStatus } from "./loops/firmware.ts";
import { createLane } from "./loops/lane.ts";
import { getPowerStatus, type PowerAnswer, type PowerOptions, powerControl } from "./loops/power.ts";
import type { Presence } from "./observation.ts";
import type { Primitives } from "./primitives.ts";

/** Each method answers once for every target, in order, and one bad component does not stop the rest. */
export interface ComponentManager extends Primitives {
  readonly descriptor: Descriptor;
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

export function createFactory(
  descriptor: Descriptor,
  powerDelay: PowerDelay,
  createDriver: (nico: NicoClient, clock: Clock) => Driver,
): Factory {
  const delayMs = typeof powerDelay === "string" ? duration.safeParse(powerDelay).data : powerDelay;
  if (delayMs === undefined || !Number.isFinite(delayMs) || delayMs < 0) {
    throw new RangeError('powerDelay must be 0 or more milliseconds, or a duration such as "2s"');
  }

  return ({ nico, clock = systemClock }) => {
    if (!nico) throw new TypeError(`The ${descriptor.type} manager needs the provider nico`);
    const driver = withComponentErrors(createDriver(nico, clock));
    const loop = { descriptor, driver, clock, lane: createLane(clock, delayMs) };
    const { honoursWindow: _window, updateComplete: _complete, isAllocated: _allocated, ...primitives } = driver;
    return {
      ...primitives,
      descriptor,
      powerControl: (targets, action, options) => powerControl(loop, targets, action, options),
      getPowerStatus: (targets, options) => getPowerStatus(loop, targets, options),
      firmwareControl: (targets, options) => firmwareControl(loop, targets, options),
      getFirmwareStatus: (targets, options) => getFirmwareStatus(loop, targets, options),
      bringUpControl: (targets) => bringUpControl(loop, targets),
      getBringUpStatus: (targets) => getBringUpStatus(loop, targets),
      injectExpectation: (expectations) => injectExpectation(loop, nico, expectations),
    };
  };
}
