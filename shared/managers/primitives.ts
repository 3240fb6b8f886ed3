import type { NicoClient } from "../nico/client.ts";
import type { Device, Machine } from "../nico/records.ts";
import type { Clock } from "../platform/clock.ts";
import type { ComponentTarget, Expectation, OnOff, PowerSignal, Versions } from "./component.ts";
import type { Descriptor } from "./descriptor.ts";
import type { Lists } from "./locator.ts";
import type { Observation, Presence, StartedUpdate } from "./observation.ts";
import type { BeforeChange, Undo } from "./undo.ts";

/** A component, with what its caller remembers of it. */
export interface KnownTarget extends ComponentTarget {
  startedUpdate?: StartedUpdate;
}

export interface FirmwareQuery {
  /** Empty for a tray means the site's desired versions. */
  versions: Versions;
  /** The latest from `startFirmware` or from a status. It tells this update's records from those of older ones. */
  receipt?: string;
}

export interface ObserveOptions {
  /** Read the BMC now. Otherwise the explorer's last report is used, which can be hours old. */
  fresh: boolean;
  /** From an earlier `pending` reading. */
  ticket?: string;
  firmware?: FirmwareQuery;
}

/** An observation, with the record that NICo has for the component, if it has one. */
export interface Sighting {
  seen: Observation;
  record?: Machine | Device;
}

export interface FirmwareStart {
  versions: Versions;
  /** For a switch or shelf behind RMS: JSON text, or a file name. `versions` are then what it should install. */
  manifest?: string;
  /** Epoch milliseconds. Only trays have a window in NICo. */
  window: { start: number; end: number };
  /** Called once, last, before the first change. If it throws, nothing is sent. */
  beforeSend(undo: Undo, receipt?: string): Promise<void>;
  /** Called once NICo has accepted the update of a switch or shelf, with a receipt that replaces the first. */
  afterSend?(receipt: string): void;
}

/**
 * The single-component steps that both the workers and the library's loops are built from. They never sleep, never
 * retry, make one NICo call at a time, and throw `ComponentError`.
 */
export interface Primitives {
  /** Finds a component by its MAC, from NICo's database. Never cached, so a guard may rest on it. */
  locate(target: KnownTarget): Promise<Presence>;
  /** `locate` for many, in a few batched calls. One answer per target, in order. */
  locateAll(targets: readonly KnownTarget[]): Promise<Presence[]>;
  /** A BMC that does not answer is an `unknown` reading, not an error. */
  observe(target: KnownTarget, options: ObserveOptions): Promise<Observation>;
  /** `observe` without `fresh` for many, in a few batched calls. One answer per target, in order. */
  survey(targets: readonly KnownTarget[], firmware?: FirmwareQuery): Promise<Observation[]>;
  /** `survey` in the same calls, with NICo's records for their health, place and hardware. */
  surveyRecords(targets: readonly KnownTarget[], firmware?: FirmwareQuery): Promise<Sighting[]>;

  /**
   * Places a maintenance mark that keeps new tenants off a tray. Does nothing where NICo has no machine. A mark that is
   * for a `fault` says so, and leaves NICo's own alerting on.
   */
  mark(presence: Presence, source: string, beforeChange: BeforeChange, fault?: string): Promise<void>;
  /** Sets a tray's desired power, unless it is so already or unmanaged. `off` needs a mark. Does nothing for others. */
  setDesiredPower(presence: Presence, wanted: OnOff, beforeChange: BeforeChange): Promise<void>;
  /** Exactly one NICo call. Returns when the BMC has accepted the signal, not when power has changed. */
  sendPower(presence: Presence, signal: PowerSignal): Promise<void>;

  /** Throws the permanent `unknown_firmware`, naming what is on offer, if NICo cannot install these versions. */
  checkFirmware(versions: Versions, sample: readonly ComponentTarget[], manifest?: string): Promise<void>;
  /** Asks for an update that may begin at once. For a tray, calling it again renews the window. */
  startFirmware(presence: Presence, start: FirmwareStart): Promise<void>;

  /** Repeatable. A record that differs is a permanent error. Passwords are needed only if there is no record yet. */
  register(expectation: Expectation): Promise<"registered" | "unchanged">;
  /** Lets NICo power and ingest a tray. Repeatable. */
  openGate(presence: Presence): Promise<void>;

  /** Repeatable, and content with a change that was never made or a machine that is gone. */
  undo(target: ComponentTarget, undo: Undo): Promise<void>;
}

export interface Manager extends Primitives {
  readonly descriptor: Descriptor;
}

/** What a type of component supplies. Its primitives may throw the NICo client's errors. */
export interface Implementation {
  descriptor: Descriptor;
  createPrimitives(nico: NicoClient, clock: Clock): Primitives;
  lists(nico: NicoClient): Lists;
  /** For a type whose updates a service behind NICo runs: why that does not answer, if it does not. */
  findOutage?(nico: NicoClient): Promise<string | undefined>;
}
