// The two ways into the model: `Weather` decides what goes wrong, and a `Recorder` is told what happened.
import type { Call } from "../../../local/nico/index.ts";
import type { Item, Key } from "../../../shared/platform/ports.ts";

export type FunctionName =
  | "api"
  | "task"
  | "worker"
  | "reader"
  | "urgentWorker"
  | "intake"
  | "sweeper"
  | "leakWatch"
  | "leakStandby"
  | "leakIntake"
  | "leakWorker"
  | "sync"
  | "health"
  | "scheduler";
/** The three functions that run commands differ only in their queues. */
export const roleOf = (name: FunctionName): FunctionName =>
  name === "reader" || name === "urgentWorker" ? "worker" : name;
export type Service = "store" | "queue" | "bus" | "executions" | "secrets" | "nico";

export interface Invocation {
  id: number;
  name: FunctionName;
  input: unknown;
  startedAt: number;
  /** Whether the weather did anything to it. */
  struck?: true;
  /** When the weather held it up. */
  stalls: { from: number; to: number }[];
}

export type Mishap =
  | { kind: "crash_before" | "crash_after" | "throttled" | "reply_lost" }
  /** The entries of a batch that `passes` picks get through, and then the call throws. */
  | { kind: "partial"; passes(): boolean }
  | { kind: "slow_request" | "slow_reply"; ms: number };

export interface Weather {
  /** `call` is its name, followed for the table by the key. */
  mishap(service: Service, invocation: Invocation, call: string): Mishap | undefined;
  /** How long a message takes to show in its queue, which lets later ones overtake it. */
  lateness(): number;
  /** If set, a message is delivered once more after so long, whatever holds its group. */
  repeatAfter(): number | undefined;
  /** Asked before each state. */
  killsExecution(): boolean;
}

export const FAIR_WEATHER: Weather = {
  mishap: () => undefined,
  lateness: () => 0,
  repeatAfter: () => undefined,
  killsExecution: () => false,
};

export type Channel = "item" | "message" | "event" | "execution" | "log" | "reply";

export interface Recorder {
  /** All that leaves a function for AWS, except what goes to Secrets Manager. */
  wrote?(channel: Channel, json: string, by?: Invocation): void;
  /** A write that the table has accepted. */
  stored?(item: Item, by: Invocation): void;
  deleted?(key: Key): void;
  /** `call` is the simulator's own record, which it fills in when the call ends. */
  called?(call: Call, by: Invocation): void;
  started?(execution: string, input: unknown): void;
  /** A state has run, and named the one to follow it. */
  stepped?(next: string): void;
  /** An execution was killed, or a state used up its retries. */
  broke?(how: "killed" | "caught", input: unknown): void;
  /** A message that the weather holds back. */
  delayed?(body: unknown, ms: number): void;
  /** An error that a function did not catch. */
  threw?(error: unknown, by: Invocation): void;
  /** `how` is `timed_out` or a mishap's kind. */
  suffered?(how: string, detail: string, by: Invocation): void;
}
