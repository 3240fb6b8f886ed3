// One action's decision with no table, queue or NICo: a test gives readings and answers, and sees what is asked for.
import type { ManagedType } from "../../../shared/hardware/types.ts";
import type { Observation } from "../../../shared/managers/observation.ts";
import { Look } from "../../../shared/operations/looks/look.ts";
import type { Answer, CommandRecord } from "../../../shared/operations/state/command.ts";
import type { PlanAction, Step } from "../../../shared/operations/state/plan.ts";
import { type Member, type Task, taskSchema } from "../../../shared/operations/state/task.ts";
import { decide, type Surroundings } from "../../../shared/operations/tasks/decide.ts";
import { settingsSchema } from "../../../shared/platform/settings.ts";

export const settings = settingsSchema.parse({ leakResponse: "shutdown" });
export const { timeouts } = settings;

type Seen = Partial<Omit<Observation, "power">> & { power?: "on" | "off" | "changing" | "silent" | "timeout" };
const SILENT = { state: "unknown", reason: "bmc_unreachable", message: "No answer" } as const;

interface Setup {
  type?: ManagedType;
  /** The step's components are a, b and so on. */
  count?: number;
  /** Further components of the rack, by name. */
  others?: Record<string, ManagedType>;
  options?: Partial<Task["options"]>;
  step?: Partial<Step>;
}

export class Desk {
  now = 1_000_000;
  task: Task;
  private readonly records = new Map<string, CommandRecord>();

  constructor(action: PlanAction, { type = "compute", count = 1, others = {}, options, step }: Setup = {}) {
    const member = (name: string, more: object) => ({ id: name, name, outcome: "pending", sends: 0, ...more });
    const later = Object.values(others).map((other) => ({ type: other, actions: [{ kind: "read" }] }));
    this.task = taskSchema.parse({
      ...{ id: "t", operationId: "o", index: 0, rack: "r", action: "power_on", lane: "rack:r", state: "running" },
      ...{ phase: "between_stages", stage: 0, stageTimes: [], createdAt: 0, generation: 1, aliveUntil: 0, serial: 1 },
      startedAt: this.now,
      plan: {
        rule: "test",
        stages: [[{ type, actions: [action], ...step }], later].map((steps) => ({ name: "", steps })),
      },
      options: { versions: {}, override: false, includesHeld: false, mayWait: true, queueTimeout: 0, ...options },
      members: [
        ...[..."abcd".slice(0, count)].map((name) => member(name, { type })),
        ...Object.entries(others).map(([name, other]) => member(name, { type: other })),
      ],
    });
    this.look();
  }

  member = (name = "a") => this.task.members.find(({ id }) => id === name) as Member;

  /** The order that is out, in a few words. */
  order(name = "a") {
    const order = this.member(name).command?.order;
    if (order?.kind === "read") return order.fresh ? "read BMC" : "read database";
    if (order?.kind !== "act") return order?.kind;
    return [order.name, ...Object.values(order.detail).filter((value) => typeof value === "string")].join(" ");
  }

  /** The outcome with its code, or while there is none, what the task waits on. */
  result(name = "a") {
    const { outcome, error } = this.member(name);
    return outcome === "pending" ? `waits: ${this.task.waitingOn?.reason}` : [outcome, error?.code].join(" ").trim();
  }

  /** Each look starts from the task as it would have been stored. */
  look(around: Partial<Surroundings> = {}) {
    this.task = taskSchema.parse(JSON.parse(JSON.stringify(this.task)));
    const look = new Look(this.task, this.records, this.now, settings, () => 1);
    const calm = { cancelled: false, paused: false, broken: false, latches: [], rack: undefined, components: [] };
    decide(look, { ...calm, ...around });
    return this;
  }

  pass(ms: number) {
    this.now += ms;
    return this.look();
  }

  private record(name: string, answer: Partial<Answer>, more: Partial<CommandRecord>) {
    const { command } = this.member(name);
    if (!command) throw new Error(`${name} has no order out`);
    this.now += 100;
    this.records.set(name, {
      ...{ taskId: "t", component: name, changes: {}, ...this.records.get(name), ...more, send: command.send },
      answer: { result: "ok", changed: false, at: this.now, ...answer } as Answer,
    });
    return this.look();
  }

  /** Answers the read that is out. */
  sees({ power = "on", ...seen }: Seen = {}, name = "a") {
    const order = this.member(name).command?.order;
    if (order?.kind !== "read") throw new Error(`${name} was not to be read, but: ${this.order(name)}`);
    const known = {
      id: name,
      nicoId: name,
      bmcIp: "10.0.0.1",
      bringUp: "ready",
      tenant: "none",
      flashing: false,
    } as const;
    const observation = {
      ...known,
      ...seen,
      power:
        power === "silent" ? SILENT : power === "timeout" ? { ...SILENT, timedOut: true as const } : { state: power },
    };
    return this.record(
      name,
      {},
      { reading: { begunAt: this.now, endedAt: this.now + 100, fresh: order.fresh, seen: observation } },
    );
  }

  accepts = (name = "a", changes?: CommandRecord["changes"]) =>
    this.record(name, { changed: true, sentAt: this.now }, changes ? { changes } : {});

  errs = (errorClass: "passing" | "unknown" | "permanent", name = "a", code = "nico_error") =>
    this.record(name, { result: "error", errorClass, cause: { code, message: "No." }, sentAt: this.now }, {});

  stops = (code: string, name = "a") =>
    this.record(name, { result: "stopped", outcome: "refused", cause: { code, message: "No." } }, {});
}
