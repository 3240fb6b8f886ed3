// Promise 2: nothing accepted is lost.
import { countOutcomes, isFinal } from "../../../shared/operations/outcomes.ts";
import { type Evidence, when } from "./evidence.ts";

export function* nothingIsLost(evidence: Evidence): Generator<string> {
  const { asks, answers, ledger, cloud } = evidence;
  yield* evidence.unrest.map((what) => `Long after the last fault, ${what}`);
  yield* ledger.retractions;
  const published = (type: string) =>
    cloud.memory.bus.events.filter(({ detailType }) => detailType === type).map(({ detail }) => detail);
  const [rejections, states, outcomes] = ["Operation Rejected", "Operation State Changed", "Component Result"].map(
    published,
  );

  for (const { reason, acceptedAs, eventIds } of asks.values()) {
    for (const id of acceptedAs) if (!answers.has(id)) yield `"${reason}" was accepted as ${id}, which does not exist`;
    const isAdmitted = [...answers.values()].some(({ operation }) => operation.reason === reason);
    const unanswered = eventIds.find((id) => !rejections?.some(({ requestEventId }) => requestEventId === id));
    if (unanswered && !isAdmitted) yield `"${reason}" came as ${unanswered}, and was neither admitted nor rejected`;
    if (eventIds.length > 0 && !unanswered && isAdmitted)
      yield `"${reason}" was rejected, and carried out all the same`;
  }

  for (const { name, request, runs } of ledger.schedules.values()) {
    const made = [...answers.values()].find(({ operation }) => operation.reason === request.reason)?.operation.id;
    if (runs.length !== 1) yield `The schedule ${name} was due once, and shows ${runs.length} runs`;
    else if (runs[0]?.operationId !== made) yield `The schedule ${name} shows ${runs[0]?.result}, and made ${made}`;
  }

  for (const { mac, name, rack } of evidence.before.values()) {
    const unheard = evidence.periods
      .of(`reported ${mac}`)
      // A report that a clear of its rack overtakes is to be ignored. If NICo senses the leak, the guards' check applies.
      .filter(({ from }) => from > (ledger.rackClears.get(rack) ?? 0))
      .find(({ from }) => !ledger.latches.overlaps(mac, from, cloud.clock.now()));
    if (unheard) yield `The leak that was reported in ${name} at ${when(unheard.from)} was never latched`;
  }

  for (const [id, { operation, results }] of answers) {
    const { state, counts, reason } = operation;
    if (!isFinal(state)) continue;
    if (!states?.some((event) => event.operationId === id && event.state === state)) {
      yield `No event says that operation ${id} is ${state}`;
    }
    if (JSON.stringify(counts) !== JSON.stringify(countOutcomes(results.map(({ outcome }) => outcome)))) {
      yield `The counts of operation ${id} are not those of its results`;
    }
    // Promise 11 asks why a large operation was refused after it had been accepted.
    const isRefusedWhole = results.length === 0 && operation.error;
    const ask = asks.get(reason ?? "");
    for (const { mac, name } of ask && !ask.isRetry && !isRefusedWhole ? ask.targets : []) {
      if (!results.some(({ component }) => component === mac)) yield `Operation ${id} has no result for ${name}`;
    }
    for (const { component, name, outcome } of results) {
      const events = outcomes?.filter((event) => event.operationId === id && event.component === component) ?? [];
      if (outcome === "pending") yield `Operation ${id} is ${state}, and ${name} has no outcome`;
      else if (events.length === 0) yield `No event gives the result of ${name} in operation ${id}`;
      if (events.some((event) => event.outcome !== outcome || event.eventId !== events[0]?.eventId)) {
        yield `The events for ${name} in operation ${id} differ from each other or from its result`;
      }
    }
  }
}
