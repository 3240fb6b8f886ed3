import type { RunOptions, StateMachineDefinition } from "aws-local-stepfunctions";
import { z } from "zod";
import { messageOf } from "../../shared/platform/errors.ts";
import { Interpreter } from "./emulators.ts";
import { FunctionError } from "./function-thread.ts";
import type { Resource } from "./stack.ts";
import { type Definition, LAMBDA_INVOKE, parseDefinition } from "./state-definition.ts";
import { functionAt, type Wiring } from "./wiring.ts";

// The interpreter needs this, and Node has it only from 22.
(Promise as { withResolvers?: unknown }).withResolvers ??= () => {
  const resolvers = {};
  const promise = new Promise((resolve, reject) => Object.assign(resolvers, { resolve, reject }));
  return { ...resolvers, promise };
};

export const DATA_LIMIT_BYTES = 256 * 1024;

export const machineSchema = z.object({
  DefinitionString: z.string(),
  DefinitionSubstitutions: z.never("substitutions are not known").optional(),
  RoleArn: z.string(),
  StateMachineType: z.literal("STANDARD").optional(),
});
const invokeSchema = z.strictObject({
  FunctionName: z.string(),
  Payload: z.unknown().default({}),
  InvocationType: z.literal("RequestResponse").optional(),
});

type Handlers = NonNullable<NonNullable<RunOptions["overrides"]>["taskResourceLocalHandlers"]>;
type Json = Parameters<Interpreter["run"]>[0];

export interface Outcome {
  status: "SUCCEEDED" | "FAILED" | "TIMED_OUT" | "ABORTED";
  output?: string;
  error?: string;
  cause?: string;
}

/** A state machine of the template, whose tasks invoke local functions under its role. */
export class StateMachine {
  private readonly definition: Definition;
  private readonly interpreter: Interpreter;

  constructor(
    private readonly wiring: Wiring,
    readonly resource: Resource<z.output<typeof machineSchema>>,
  ) {
    this.definition = parseDefinition(resource.logicalId, resource.properties.DefinitionString);
    this.interpreter = new Interpreter(this.definition as StateMachineDefinition);
  }

  /** Runs one execution to its end. Stopping it leaves a function that it has invoked running, as on AWS. */
  async run(execution: { arn: string; name: string; input: string }, stop: AbortSignal): Promise<Outcome> {
    const { journal } = this.wiring;
    const { arn, name, properties } = this.resource;
    let ended = false;
    const run = this.interpreter.run(JSON.parse(execution.input), {
      context: {
        Execution: { Id: execution.arn, Name: execution.name, RoleArn: properties.RoleArn },
        StateMachine: { Id: arn, Name: name },
      },
      overrides: { taskResourceLocalHandlers: this.handlers(execution.name, () => ended || stop.aborted) },
    });
    stop.addEventListener("abort", run.abort);
    const history = (async (): Promise<void> => {
      for await (const event of run.eventLogs) journal.record("execution", execution.name, event);
    })();
    try {
      return { status: "SUCCEEDED", output: JSON.stringify(await run.result) };
    } catch (thrown) {
      if (stop.aborted) return { status: "ABORTED" };
      const error = ((thrown as Error).cause ?? thrown) as Error;
      journal.problem(name, `execution ${execution.name} failed: ${error}`);
      if (error.name === "ExecutionTimeoutError") return { status: "TIMED_OUT" };
      return { status: "FAILED", error: error.name, cause: error.message };
    } finally {
      ended = true;
      await history;
    }
  }

  /** Every task gets a handler: the interpreter would call AWS for one that had none. */
  private handlers(execution: string, hasEnded: () => boolean): Handlers {
    const handlers: Handlers = {};
    for (const [stateName, state] of Object.entries(this.definition.States)) {
      if (state.Type !== "Task") continue;
      handlers[stateName] = async (input) => {
        // Once aborted, the interpreter runs through the remaining retries at once, unless the error forbids it.
        if (hasEnded()) throw Object.assign(new Error("the execution has ended"), { isRetryable: false });
        this.wiring.journal.record("execution", execution, { type: "TaskScheduled", name: stateName, input });
        if (state.Resource !== LAMBDA_INVOKE) return this.invoke(state.Resource, input);
        const { FunctionName, Payload } = invokeSchema.parse(input);
        return { ExecutedVersion: "$LATEST", StatusCode: 200, Payload: await this.invoke(FunctionName, Payload) };
      };
    }
    return handlers;
  }

  private async invoke(nameOrArn: string, payload: unknown): Promise<Json> {
    const target = functionAt(this.wiring, nameOrArn);
    const principal = this.resource.properties.RoleArn;
    try {
      this.wiring.iam.authorize({ principal, action: "lambda:InvokeFunction", resource: target.resource.arn });
    } catch (error) {
      throw new FunctionError("Lambda.AWSLambdaException", messageOf(error));
    }
    const result = await target.invoke(payload).catch(({ name, message }: FunctionError) => {
      // A Catch gets Lambda's error document as its Cause.
      throw new FunctionError(name, JSON.stringify({ errorType: name, errorMessage: message }));
    });
    if (Buffer.byteLength(JSON.stringify(result)) > DATA_LIMIT_BYTES) {
      throw new FunctionError("States.DataLimitExceeded", "a task's result must be 256 KiB at most");
    }
    return result as Json;
  }
}
