// Counts what AWS would bill, and the largest of whatever has a limit. Sizes are bytes of JSON.
import type { Item, Key } from "../../../shared/platform/ports.ts";
import type { FunctionName } from "./hooks.ts";

const WRITE_UNIT = 1024;
const READ_UNIT = 4096;

const INDEXES = ["work", "list"] as const;

type Places = Pick<Item, "work" | "list">;
type Footprint = Places & { bytes: number };
type Peaks = Partial<Record<FunctionName | "all", number>>;

const units = (bytes: number, unit: number): number => Math.max(1, Math.ceil(bytes / unit));
const nameOf = ({ pk, sk }: Key): string => `${pk}\n${sk}`;

export function count<Name extends string>(counts: Partial<Record<Name, number>>, name: Name, more = 1): void {
  counts[name] = (counts[name] ?? 0) + more;
}

/** The index entries that a write removes or adds. */
function movedEntries(before: Places | undefined, after: Places | undefined): string[] {
  const partitions: string[] = [];
  for (const index of INDEXES) {
    const from = before?.[index];
    const to = after?.[index];
    if (from?.partition === to?.partition && from?.sort === to?.sort) continue;
    if (from) partitions.push(from.partition);
    if (to) partitions.push(to.partition);
  }
  return partitions;
}

/** How many of something are under way, by function and in all. */
class Gauge {
  total = 0;
  private readonly counts: Partial<Record<FunctionName, number>> = {};

  of(name: FunctionName): number {
    return this.counts[name] ?? 0;
  }

  move(name: FunctionName, change: 1 | -1, peaks: Peaks): void {
    count(this.counts, name, change);
    this.total += change;
    peaks[name] = Math.max(peaks[name] ?? 0, this.of(name));
    peaks.all = Math.max(peaks.all ?? 0, this.total);
  }
}

function emptyUsage() {
  return {
    /** By service and call, such as `store.get`, `queue.receive` or `nico.AdminPowerControl`. */
    requests: {} as Record<string, number>,
    readUnits: 0,
    /** With those of the indexes, and of writes whose condition failed. */
    writeUnits: 0,
    events: 0,
    transitions: 0,
    invocations: {} as Partial<Record<FunctionName, number>>,
    lambdaMs: {} as Partial<Record<FunctionName, number>>,
    coldStarts: {} as Partial<Record<FunctionName, number>>,
    /** Attempts that a quota refused or delayed: `lambda.task`, `store.put`, `executions.start`, `transition`. */
    throttles: {} as Record<string, number>,
    mostInvocationsAtOnce: {} as Peaks,
    mostNicoCallsInFlight: {} as Peaks,
    largest: { itemBytes: 0, messageBytes: 0, eventBytes: 0, historyEvents: 0 },
    /** The most units that one partition, of the table or an index, took in one second. */
    busiestPartition: { read: 0, write: 0 },
  };
}
export type Usage = ReturnType<typeof emptyUsage>;

export class Meter {
  usage = emptyUsage();
  private readonly items = new Map<string, Footprint>();
  readonly invoking = new Gauge();
  private readonly inFlight = new Gauge();
  private second = 0;
  private thisSecond = { read: new Map<string, number>(), write: new Map<string, number>() };

  constructor(private readonly now: () => number) {}

  /** Returns the usage so far, and counts afresh. */
  reset(): Usage {
    const { usage } = this;
    this.usage = emptyUsage();
    return usage;
  }

  request(name: string): void {
    count(this.usage.requests, name);
  }

  saw(measure: keyof Usage["largest"], size: number): void {
    if (size > this.usage.largest[measure]) this.usage.largest[measure] = size;
  }

  nicoCalls(by: FunctionName, change: 1 | -1): void {
    this.inFlight.move(by, change, this.usage.mostNicoCallsInFlight);
  }

  invocations(of: FunctionName, change: 1 | -1): void {
    this.invoking.move(of, change, this.usage.mostInvocationsAtOnce);
  }

  unitsThisSecond(kind: "read" | "write", partition: string): number {
    return Math.floor(this.now() / 1000) === this.second ? (this.thisSecond[kind].get(partition) ?? 0) : 0;
  }

  /** Of the table and its indexes. Without `after`, by a deletion. */
  partitionsWritten(key: Key, after: Places | undefined): string[] {
    return [key.pk, ...movedEntries(this.items.get(nameOf(key)), after)];
  }

  read(partition: string, keys: readonly Key[]): void {
    const bytes = keys.reduce((sum, key) => sum + (this.items.get(nameOf(key))?.bytes ?? 0), 0);
    this.charge("read", partition, units(bytes, READ_UNIT));
  }

  /** An index is read without consistency, at half the price. */
  readIndex(partition: string, keys: readonly Key[]): void {
    const bytes = keys.reduce((sum, { pk, sk }) => sum + pk.length + sk.length + 64, 0);
    this.charge("read", partition, units(bytes, READ_UNIT) / 2);
  }

  /** Without `after`, a deletion. */
  write(key: Key, after: Footprint | undefined, accepted: boolean): void {
    const name = nameOf(key);
    const before = this.items.get(name);
    this.charge("write", key.pk, units(Math.max(before?.bytes ?? 0, after?.bytes ?? 0), WRITE_UNIT));
    if (!accepted) return;
    for (const partition of movedEntries(before, after)) this.charge("write", partition, 1);
    if (after) this.items.set(name, after);
    else this.items.delete(name);
    this.saw("itemBytes", after?.bytes ?? 0);
  }

  private charge(kind: "read" | "write", partition: string, amount: number): void {
    const second = Math.floor(this.now() / 1000);
    if (second !== this.second) {
      this.second = second;
      this.thisSecond = { read: new Map(), write: new Map() };
    }
    const total = (this.thisSecond[kind].get(partition) ?? 0) + amount;
    this.thisSecond[kind].set(partition, total);
    const { usage } = this;
    usage[kind === "read" ? "readUnits" : "writeUnits"] += amount;
    usage.busiestPartition[kind] = Math.max(usage.busiestPartition[kind], total);
  }
}
