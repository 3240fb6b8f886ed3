// The task state machine of infra/task-machine.ts: a Task with retries, one Choice, a Wait, and a catch that finishes.
import type { TaskStep } from "../../../shared/operations/tasks/advance-task.ts";
import type { Lambda } from "./lambda.ts";
import { count } from "./meter.ts";
import type { Region } from "./region.ts";

export const STEP_RETRY = { attempts: 6, firstMs: 1000, longestMs: 20_000 };
/** When Lambda throttles the step, with the same waits. */
export const THROTTLE_ATTEMPTS = 32;
/** The events that each part adds to an execution's history. */
const HISTORY = { startAndEnd: 3, task: 5, retry: 3, choice: 2, wait: 2, succeed: 0 };

interface Execution {
  history: number;
  isAborted: boolean;
}

export class SimulatedStateMachine {
  /** Executions that are running. */
  readonly running = new Set<Execution>();
  readonly ended = { succeeded: 0, failed: 0, killed: 0, caught: 0 };

  constructor(
    private readonly region: Region,
    private readonly step: Lambda<unknown, TaskStep>,
  ) {}

  async execute(name: string, input: unknown): Promise<void> {
    const { meter, recorder } = this.region;
    const execution = { history: HISTORY.startAndEnd, isAborted: false };
    this.running.add(execution);
    recorder.started?.(name, input);
    // The start and the end are billed as transitions too.
    meter.usage.transitions += 2;
    this.ended[await this.route(execution, input as object)]++;
    meter.saw("historyEvents", execution.history);
    this.running.delete(execution);
  }

  /** Stops every running execution before its next state. */
  abortAll(): void {
    for (const execution of this.running) execution.isAborted = true;
  }

  private async route(execution: Execution, input: object) {
    const { clock, meter, recorder } = this.region;
    const enter = (part: keyof typeof HISTORY): Promise<void> | undefined => {
      meter.usage.transitions++;
      execution.history += HISTORY[part];
      const delay = this.region.quotas?.transitions.reserve();
      if (!delay) return undefined;
      count(meter.usage.throttles, "transition");
      return clock.sleep(delay);
    };
    for (let state = "takeTurn", data = input; ; ) {
      if (execution.isAborted || this.region.weather.killsExecution()) {
        recorder.broke?.("killed", input);
        return "killed";
      }
      const output = await this.runTask(data, enter);
      if (!output) {
        if (state === "finish") return "failed";
        this.ended.caught++;
        recorder.broke?.("caught", input);
        state = "finish";
        data = { ...data, broken: { Error: "States.TaskFailed" } };
        continue;
      }
      recorder.stepped?.(output.next);
      await enter("choice");
      if (output.next === "stop") {
        await enter("succeed");
        return "succeeded";
      }
      if (!Number.isInteger(output.waitSeconds)) throw new Error(`A Wait state cannot take ${output.waitSeconds} s`);
      if (output.waitSeconds > 0) {
        await enter("wait");
        await clock.sleep(output.waitSeconds * 1000);
      }
      state = output.next;
      data = output;
    }
  }

  private async runTask(
    data: object,
    enter: (part: "task" | "retry") => Promise<void> | undefined,
  ): Promise<TaskStep | undefined> {
    const { clock, recorder } = this.region;
    const json = JSON.stringify(data);
    recorder.wrote?.("execution", json);
    // Each of a state's retriers keeps its own count.
    const retried = { throttled: 0, failed: 0 };
    for (let part: "task" | "retry" = "task"; ; part = "retry") {
      await enter(part);
      await clock.sleep(this.region.hop());
      const ending = await this.step.invoke(JSON.parse(json));
      if (ending.how === "returned") return ending.value;
      const isThrottled = ending.how === "throttled";
      const retries = retried[isThrottled ? "throttled" : "failed"]++;
      if (retries === (isThrottled ? THROTTLE_ATTEMPTS : STEP_RETRY.attempts)) return undefined;
      await clock.sleep(clock.random() * Math.min(STEP_RETRY.firstMs * 2 ** retries, STEP_RETRY.longestMs));
    }
  }
}
