// Lists shutdowns as operations. It follows the records, so it is off the force-off's path and can be repeated.
import { groupBy } from "../../managers/locator.ts";
import { recordExternalOperation, reportExternalOutcomes } from "../../operations/external.ts";
import { getOperation } from "../../operations/operation.ts";
import type { Ports } from "../../platform/ports.ts";
import { allSettledOrThrow } from "../settle.ts";
import { readShutdowns, shutdownKey, shutdowns } from "./record.ts";

/** `complete` names the operations whose every component is known to have its record by now. */
export async function reportShutdowns(ports: Ports, rack: string, complete: readonly string[]): Promise<void> {
  const { store, clock, settings } = ports;
  const owed = (await readShutdowns(store, rack)).flatMap(({ value: shutdown }) =>
    shutdown.operations.map((operation) => ({ ...operation, shutdown })),
  );

  const report = async ([id, rows]: [string, typeof owed]): Promise<void> => {
    const [{ reason, at } = { reason: "", at: 0 }] = rows;
    const isComplete =
      complete.includes(id) || rows.some(({ alone }) => alone) || clock.now() - at > settings.timeouts.nicoCall;
    const work = { id, rack, reason, requestedBy: "leak", targets: rows.map(({ shutdown }) => shutdown.target) };
    const operation = await (isComplete ? recordExternalOperation(ports, work) : getOperation(store, id));
    const ended = rows.flatMap(({ shutdown, result }) => (result ? [{ shutdown, result }] : []));
    if (!operation || ended.length === 0) return;
    const outcomes = ended.map(({ shutdown, result }) => ({ component: shutdown.target.id, ...result }));
    await reportExternalOutcomes(ports, id, outcomes);
    await allSettledOrThrow(
      ended.map(({ shutdown }) =>
        shutdowns.update(
          store,
          shutdownKey(shutdown),
          (current) => current && { ...current, operations: current.operations.filter((each) => each.id !== id) },
        ),
      ),
    );
  };
  await allSettledOrThrow([...groupBy(owed, ({ id }) => id)].map(report));
}
