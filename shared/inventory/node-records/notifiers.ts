import { messageOf } from "../../platform/errors.ts";
import type { NodeRecord } from "../shapes/node-record.ts";
import { compareRecords } from "./record.ts";

/** Nothing waits for a notifier, so it may read from the fetcher that calls it. */
export interface NodeRecordNotifier {
  onSpecChange?(record: NodeRecord, previous: NodeRecord): unknown;
  onStatusChange?(record: NodeRecord, previous: NodeRecord): unknown;
}

function warn(error: unknown, name: string): void {
  process.emitWarning(`The resource notifier ${JSON.stringify(name)} failed: ${messageOf(error)}`);
}

/** Notifiers by name. */
export class Notifiers {
  readonly #named = new Map<string, NodeRecordNotifier>();

  constructor(private readonly onError = warn) {}

  register(name: string, notifier: NodeRecordNotifier): void {
    if (this.#named.has(name)) throw new Error(`A notifier named ${JSON.stringify(name)} is already registered`);
    this.#named.set(name, notifier);
  }

  unregister(name: string): void {
    if (!this.#named.delete(name)) throw new Error(`No notifier is named ${JSON.stringify(name)}`);
  }

  /** Tells everyone of a changed spec, and then everyone of a changed status. One that fails does not stop the rest. */
  announce(previous: NodeRecord, record: NodeRecord): void {
    if (this.#named.size === 0) return;
    const { spec, status } = compareRecords(previous, record);
    const named = [...this.#named];
    const tell = (method: keyof NodeRecordNotifier): void => {
      for (const [name, notifier] of named) {
        const call = async (): Promise<unknown> =>
          notifier[method]?.(structuredClone(record), structuredClone(previous));
        call().catch((error) => this.onError(error, name));
      }
    };
    if (spec) tell("onSpecChange");
    if (status) tell("onStatusChange");
  }
}
