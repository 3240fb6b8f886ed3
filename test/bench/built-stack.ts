// What the built template says of sizes and schedules, so that no benchmark has its own copy of them.
import { readFileSync } from "node:fs";
import { BUNDLE_METADATA_KEY, TEMPLATE_FILE } from "../../infra/package-paths.ts";
import { parseSchedule } from "../../local/cloud/schedule.ts";
import { OPTIONAL_PARTS } from "../../shared/api/parts.ts";
import type { FunctionName } from "../simulation/cloud/hooks.ts";

// biome-ignore lint/suspicious/noExplicitAny: the template's shape is checked by the tests of infra/
type Json = any;

const resources: Record<string, Json> = JSON.parse(readFileSync(TEMPLATE_FILE, "utf8")).Resources;

const isOptional = (logicalId: string): boolean =>
  OPTIONAL_PARTS.some((part) => logicalId.toLowerCase().includes(part));

/** Of the resources that every stack has. */
export const propertiesOf = (type: string): Json[] =>
  Object.entries(resources).flatMap(([id, { Type, Properties }]) =>
    Type === type && !isOptional(id) ? [Properties] : [],
  );

const targetOf = (reference: Json): Json => resources[reference["Fn::GetAtt"][0]];

export interface BuiltFunction {
  bundle: string;
  gigabytes: number;
  timeout: number;
  /** The period of its schedule, if it has one and is in every stack. */
  every?: number;
}

export const builtFunctions: BuiltFunction[] = Object.values(resources)
  .filter(({ Type, Metadata }) => Type === "AWS::Lambda::Function" && Metadata?.[BUNDLE_METADATA_KEY])
  .map((lambda) => {
    const rule = propertiesOf("AWS::Events::Rule").find(
      // A ping has an input of its own, and does no work.
      ({ ScheduleExpression, Targets }) =>
        ScheduleExpression && !Targets[0].Input && targetOf(Targets[0].Arn) === lambda,
    );
    return {
      bundle: lambda.Metadata[BUNDLE_METADATA_KEY],
      gigabytes: lambda.Properties.MemorySize / 1024,
      timeout: lambda.Properties.Timeout * 1000,
      every: rule && parseSchedule(rule.ScheduleExpression)(0),
    };
  });

const BUNDLES: Partial<Record<FunctionName, string>> = {
  urgentWorker: "urgent-worker",
  leakStandby: "leak-standby",
  leakWatch: "leak-watch",
  leakIntake: "leak-intake",
  leakWorker: "emergency-worker",
};

export const bundleOf = (name: FunctionName): string => BUNDLES[name] ?? name;

/** By the name that the model of AWS has for it. */
export function builtFunction(name: FunctionName): BuiltFunction {
  const found = builtFunctions.find(({ bundle }) => bundle === bundleOf(name));
  if (!found) throw new Error(`The template has no function for ${name}`);
  return found;
}

/** The queues that Lambda polls. */
export const polledQueues: { fifo: boolean }[] = propertiesOf("AWS::Lambda::EventSourceMapping").map(
  ({ EventSourceArn }) => ({ fifo: targetOf(EventSourceArn).Properties.FifoQueue === true }),
);
