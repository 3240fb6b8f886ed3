import { z } from "zod";
import { onOffSchema, versionsSchema } from "./component.ts";

/**
 * An update of a switch or shelf that may have been sent. Core forgets RMS's jobs when it restarts, so whoever starts
 * one keeps this, and passes it on the target. Times are epoch milliseconds.
 */
export const startedUpdateSchema = z.object({
  versions: versionsSchema,
  /** It has reached NICo by this time, or never will. */
  sentBy: z.number(),
  /** While NICo does not show it, it counts as running until its versions show or this time has come. */
  until: z.number(),
  /** RMS may have begun it, or half of it, with Core tracking none or only that half. Its rows then prove nothing. */
  unaccepted: z.boolean().optional(),
  /** It runs as two jobs that Core shows as one row, so a failure there leaves the other running. */
  twoJobs: z.boolean().optional(),
});
export type StartedUpdate = z.infer<typeof startedUpdateSchema>;

/** What NICo's database says of a component now. With no `nicoId`, NICo has confirmed that it has no such record. */
export const presenceSchema = z.object({
  id: z.string(),
  nicoId: z.string().optional(),
  /** Checked to belong to this MAC. Absent until the explorer has found the BMC. */
  bmcIp: z.string().optional(),
  /** NICo's own state text, for people. */
  state: z.string().optional(),
  /** `ready` includes a tenant's host and one that is updating. `failed` needs a person. */
  bringUp: z.enum(["not_discovered", "discovered", "ingesting", "ready", "failed"]),
  /** Always `none` for switches and shelves. `unknown` is a state that we cannot classify. */
  tenant: z.enum(["none", "assigned", "unknown"]),
  /** An update is under way. One that has failed and waits for NICo's retry is not. */
  flashing: z.boolean(),
  /** The update is at a step that writes nothing, and stays there for as long as the host is off. */
  flashNeedsPower: z.literal(true).optional(),
  /** The source of a Replace health report that hides every mark, and does not keep tenants off itself. */
  markHiddenBy: z.string().optional(),
  /** Why NICo cannot say whether a switch or shelf is being updated. Then `flashing: false` proves nothing. */
  flashingUnknown: z.string().optional(),
  /** It is unknown only because the call got no answer. */
  flashingUnanswered: z.literal(true).optional(),
  /** The target's own, given back while it is the only ground for `flashing`. */
  startedUpdate: startedUpdateSchema.optional(),
});
export type Presence = z.infer<typeof presenceSchema>;

const powerReadingSchema = z.discriminatedUnion("state", [
  z.object({
    state: z.enum(["on", "off", "changing"]),
    /** When NICo wrote the report, by NICo's clock. */
    reportedAt: z.number().optional(),
  }),
  z.object({
    state: z.literal("unknown"),
    reason: z.enum(["not_discovered", "bmc_unreachable", "bmc_locked_out", "not_reported"]),
    message: z.string(),
    /** No answer came, which may as well be the link's fault. */
    timedOut: z.literal(true).optional(),
  }),
  /** The BMC has been asked for but not yet read. Observe again with this ticket. */
  z.object({ state: z.literal("pending"), ticket: z.string() }),
]);
export type PowerReading = z.infer<typeof powerReadingSchema>;

const firmwareStatusSchema = z.object({
  /**
   * `outdated`: differs, and no update is running. `queued`: NICo has taken the update of a switch or shelf.
   * `unsupported`: NICo cannot bring this component to the wanted versions. `unknown`: nothing to judge by.
   */
  state: z.enum(["current", "outdated", "queued", "flashing", "failed", "unsupported", "unknown"]),
  desired: versionsSchema.optional(),
  /** For `failed`, `unsupported` and `unknown`: the part, NICo's own reason, and whether NICo will retry. */
  message: z.string().optional(),
  /** For a tray's failed update: when NICo's default settings have it try again. Epoch milliseconds. */
  retryAt: z.number().optional(),
  /** For a switch or shelf: the receipt to ask with from now on. */
  receipt: z.string().optional(),
  /** For an outdated tray: `full` while every update slot is taken and at least one of those updates is moving. */
  slots: z.enum(["free", "full"]).optional(),
});
export type FirmwareStatus = z.infer<typeof firmwareStatusSchema>;

export const observationSchema = presenceSchema.extend({
  power: powerReadingSchema,
  /** NICo's desired state for a tray. Absent when it has none, or does not manage this host's power. */
  desiredPower: onOffSchema.optional(),
  /** The installed firmware, as of the same report as `power`. */
  versions: versionsSchema.optional(),
  /** Present when asked for. */
  firmware: firmwareStatusSchema.optional(),
});
export type Observation = z.infer<typeof observationSchema>;
