// Validates a request, freezes its targets and stores it under its idempotency key.

import pMap from "p-map";
import type { SitePorts } from "../../managers/site-ports.ts";
import { digestOf } from "../../platform/canonical.ts";
import { conflict, messageOf, RequestError } from "../../platform/errors.ts";
import { newId } from "../../platform/ids.ts";
import type { Store } from "../../platform/ports.ts";
import { advanceOperation, RACKS_AT_ONCE } from "../advance-operation.ts";
import { pacedLane } from "../commands/lane.ts";
import { storeManifests } from "../manifests.ts";
import { getOperation, type Operation, operationIdFor, ownOperationId } from "../operation.ts";
import type { Action, AdminRequest } from "../request.ts";
import type { TaskOptions } from "../state/task.ts";
import { turnEntryOf } from "../tasks/store.ts";
import { blockersOf, MOST_WAITING_TASKS, readTurn } from "../turn.ts";
import { startOffsets } from "./estimate.ts";
import { membersOf, storeOperation } from "./new-operation.ts";
import { type Orders, prepare } from "./prepare.ts";
import { type RackWork, type Selection, selectTargets } from "./targets.ts";

export interface Origin {
  requestedBy: string;
  idempotencyKey?: string;
  /** The key is Rackwright's own, and not a caller's. */
  isOwnKey?: boolean;
  retryOf?: string;
  restoreOf?: string;
}

const idOf = ({ idempotencyKey: key, isOwnKey }: Omit<Origin, "requestedBy">): string | undefined =>
  key === undefined ? undefined : isOwnKey ? ownOperationId(key) : operationIdFor(key);

/** Called once a request has passed every check. If it throws, nothing is stored. */
type BeforeStoring = () => Promise<void>;

/** Whether the rack is taken, and if so whether that refuses the request or only delays it. */
export async function busyWith(
  store: Store,
  action: Action,
  work: RackWork,
  { mayWait }: TaskOptions,
): Promise<{ refused: boolean; message: string } | undefined> {
  const { name } = work.rack;
  const turn = await readTurn(store, name);
  const [blocker] = blockersOf(
    turn,
    turnEntryOf({ id: "", operationId: "", action, plan: work.plan, members: membersOf(work) }),
  );
  if (!blocker) return undefined;
  if (turn.waiting.length >= MOST_WAITING_TASKS) {
    return { refused: true, message: `Rack ${name} has ${MOST_WAITING_TASKS} waiting tasks, which is the limit.` };
  }
  const message = `Rack ${name} is busy with operation ${blocker.operationId} (${blocker.action})`;
  return {
    refused: !mayWait,
    message: `${message}, ${mayWait ? "so this one would wait" : 'and onConflict is "reject"'}.`,
  };
}

async function store(
  ports: SitePorts,
  orders: Orders,
  selection: Selection,
  origin: Origin,
  requestHash: string,
  beforeStoring?: BeforeStoring,
): Promise<Operation | undefined> {
  const { racks, options, rollout, summary } = await prepare(ports, orders, selection);
  const createdAt = ports.clock.now();
  const startsAt = Math.max(createdAt, options.window?.start ?? 0);
  if (startsAt === createdAt) {
    const busy = await pMap(racks, (work) => busyWith(ports.store, orders.action, work, options), {
      concurrency: RACKS_AT_ONCE,
    });
    const refusal = busy.find((each) => each?.refused);
    if (refusal) throw new RequestError(409, "rack_busy", refusal.message);
  }

  await beforeStoring?.();
  const admission = newId(ports.clock);
  const { action, reason, override, onConflict, queueTimeout, forceAfter, rule, includeHeld } = orders;
  const id = idOf(origin) ?? admission;
  const { isOwnKey: _, ...stored } = origin;
  const { manifests: given, ...rest } = orders.firmware ?? {};
  const firmware = orders.firmware && rest;
  const manifests = await storeManifests(ports.store, { id, admission, createdAt }, given);
  const offsets = rollout ? [] : startOffsets(ports.settings, racks);
  return storeOperation(
    ports,
    {
      ...{ ...stored, id, admission, requestHash, action, reason, override, createdAt, manifests },
      targetSummary: summary,
      options: { firmware, rollout, onConflict, queueTimeout, forceAfter, rule, includeHeld },
      namesShelves: selection.namesShelves,
      namesComponents: selection.namesComponents,
    },
    racks.map(({ rack, plan, targets, group }, index) => ({
      ...{ rack: rack.name, plan, targets, group, options },
      lane: pacedLane(rack),
      startAfter: offsets[index] ? startsAt + offsets[index] : undefined,
    })),
  );
}

/** The operation that an earlier request with this key made. */
export async function findRepeat(
  { store }: SitePorts,
  origin: Omit<Origin, "requestedBy">,
  requestHash: string,
): Promise<Operation | undefined> {
  const id = idOf(origin);
  const operation = id === undefined ? undefined : await getOperation(store, id);
  if (!operation || operation.requestHash === requestHash) return operation;
  throw new RequestError(
    409,
    "idempotency_conflict",
    `Idempotency-Key: was used for another request, operation ${operation.id}`,
  );
}

/** Throws a `RequestError` if the request is refused, and then nothing is stored. */
export async function admitSelection(
  ports: SitePorts,
  orders: Orders,
  select: () => Promise<Selection>,
  origin: Origin,
  requestHash: string,
  beforeStoring?: BeforeStoring,
): Promise<Operation> {
  const repeat = (): Promise<Operation | undefined> => findRepeat(ports, origin, requestHash);
  let operation = await repeat();
  try {
    operation ??= (await store(ports, orders, await select(), origin, requestHash, beforeStoring)) ?? (await repeat());
  } catch (error) {
    // A duplicate that was admitted meanwhile can be the very thing in this one's way.
    operation = error instanceof RequestError ? await repeat() : undefined;
    if (!operation) throw error;
  }
  if (!operation) throw conflict("The operation could not be stored. Send the request again.");

  const { id: operationId, action, requestedBy, reason, override } = operation;
  ports.log.info("Operation admitted", { operationId, action, requestedBy, reason, override });
  try {
    return (await advanceOperation(operationId, ports)) ?? operation;
  } catch (error) {
    // It is accepted all the same.
    ports.log.warn("An operation's start is left to the sweeper", { operationId, error: messageOf(error) });
    return operation;
  }
}

export function admit(
  ports: SitePorts,
  request: AdminRequest,
  origin: Origin,
  beforeStoring?: BeforeStoring,
): Promise<Operation> {
  const hash = digestOf({ ...request, dryRun: undefined });
  return admitSelection(ports, request, () => selectTargets(ports.store, request.target), origin, hash, beforeStoring);
}
