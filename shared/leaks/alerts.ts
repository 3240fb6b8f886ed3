// What needs a person and latches nothing: a broken sensor, a leak on unknown hardware, a report that makes no sense.

import { z } from "zod";
import type { ManagedType } from "../hardware/types.ts";
import { storedAlike } from "../inventory/keys.ts";
import { toTimestamp } from "../platform/clock.ts";
import { Collection } from "../platform/collection.ts";
import { derivedId } from "../platform/ids.ts";
import { flushOutbox, newEvent, outboxDueAt, outboxSchema } from "../platform/outbox.ts";
import type { Key, Ports, Store } from "../platform/ports.ts";
import { LEAK_METRICS } from "./constants.ts";
import { type AlertView, alertViewSchema } from "./views.ts";

const alertSchema = alertViewSchema.extend({ since: z.number() });
export type LeakAlert = z.infer<typeof alertSchema>;
export type Finding = Omit<LeakAlert, "since">;

/** Each has one writer: a question of the watch, or the intake. */
export type Topic = ManagedType | "racks" | "reports";

const PARTITION = "LEAK-ALERTS";
// These keep a topic, with its events, inside one item.
const MOST_ALERTS = 250;
const LONGEST_MESSAGE = 240;
const REPORTS_KEPT = 20;
const REPORT_SHOWN_MS = 24 * 3_600_000;

const topicKey = (topic: string): Key => ({ pk: PARTITION, sk: topic });

const topicSchema = z.object({ topic: z.string(), alerts: z.array(alertSchema), at: z.number(), outbox: outboxSchema });

export const alertTopics = new Collection<z.infer<typeof topicSchema>>({
  kind: "leak-alerts",
  schemaVersion: 1,
  schema: topicSchema,
  key: ({ topic }) => topicKey(topic),
  dueAt: outboxDueAt,
});

export const alertView = (alert: LeakAlert): AlertView => ({ ...alert, since: toTimestamp(alert.since) });

export const isSameAlert = (one: Pick<Finding, "kind" | "subject">, other: Finding): boolean =>
  one.kind === other.kind && one.subject === other.subject;

/** What stands now, in one query. A bad report is shown for a day. */
export async function listLeakAlerts(store: Store, now: number): Promise<LeakAlert[]> {
  const alerts = (await alertTopics.all(store, PARTITION)).flatMap((topic) => topic.alerts);
  return alerts.filter(({ kind, since }) => kind !== "bad_report" || now - since < REPORT_SHOWN_MS);
}

async function change(ports: Ports, topic: Topic, at: number, next: (known: LeakAlert[]) => Finding[]): Promise<void> {
  const stored = await alertTopics.update(ports.store, topicKey(topic), (current) => {
    const { alerts: known = [], outbox = [] } = current ?? {};
    // A slow pass must not undo what a later one found.
    if (current && topic !== "reports" && at < current.at) return current;
    const alerts = next(known).map((finding) => ({
      ...finding,
      message: finding.message.slice(0, LONGEST_MESSAGE),
      since: known.find((alert) => isSameAlert(alert, finding))?.since ?? at,
    }));
    if (storedAlike(alerts, known)) return current;
    const events = alerts
      .filter((alert) => !known.some((other) => isSameAlert(alert, other)))
      .map((alert) => newEvent("Leak Alert", derivedId(alert.kind, alert.subject, String(at)), alertView(alert)));
    return { topic, alerts, at, outbox: [...outbox, ...events] };
  });
  if (stored) await flushOutbox(ports, alertTopics, topicKey(topic), stored.value);
}

/** Replaces a topic's alerts with what NICo showed at `at`. Each new one leaves as an event. */
export function raiseAlerts(ports: Ports, topic: Topic, at: number, findings: Finding[]): Promise<void> {
  const faults = findings.filter(({ kind }) => kind === "sensor_fault").length;
  if (faults > 0) ports.log.metric(LEAK_METRICS.sensorFaults, faults);
  if (findings.length > faults) ports.log.metric(LEAK_METRICS.unplaced, findings.length - faults);
  const order = ({ kind, subject }: Finding): string => `${Number(kind === "sensor_fault")}${subject}`;
  const leaksFirst = [...findings].sort((a, b) => (order(a) < order(b) ? -1 : 1));
  return change(ports, topic, at, () => leaksFirst.slice(0, MOST_ALERTS));
}

export function rejectReport(ports: Ports, eventId: string, message: string): Promise<void> {
  ports.log.error("A leak report could not be acted on", { eventId, error: message });
  ports.log.metric(LEAK_METRICS.unplaced, 1);
  const finding: Finding = { kind: "bad_report", subject: eventId, racks: [], message };
  return change(ports, "reports", ports.clock.now(), (known) =>
    known.some((alert) => isSameAlert(alert, finding)) ? known : [...known, finding].slice(-REPORTS_KEPT),
  );
}
