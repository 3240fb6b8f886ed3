import { Duration, RemovalPolicy } from "aws-cdk-lib";
import { MathExpression } from "aws-cdk-lib/aws-cloudwatch";
import {
  type Attribute,
  AttributeType,
  BillingMode,
  ProjectionType,
  Table,
  TableEncryption,
} from "aws-cdk-lib/aws-dynamodb";
import { Construct } from "constructs";
import { INDEX_KEYS, TABLE_KEYS, TTL_ATTRIBUTE } from "../shared/platform/aws/table-layout.ts";
import type { Monitoring } from "./monitoring.ts";
import type { Grantee, Usable } from "./usable.ts";

function keysOf(names: { partition: string; sort: string }): { partitionKey: Attribute; sortKey: Attribute } {
  return {
    partitionKey: { name: names.partition, type: AttributeType.STRING },
    sortKey: { name: names.sort, type: AttributeType.STRING },
  };
}

/** The one table. It outlives the stack, because it holds leak latches and what must be undone in NICo. */
export class Storage extends Construct implements Usable {
  readonly table: Table;

  constructor(scope: Construct, id: string) {
    super(scope, id);
    this.table = new Table(this, "Table", {
      ...keysOf(TABLE_KEYS),
      billingMode: BillingMode.PAY_PER_REQUEST,
      encryption: TableEncryption.AWS_MANAGED,
      pointInTimeRecoverySpecification: { pointInTimeRecoveryEnabled: true },
      timeToLiveAttribute: TTL_ATTRIBUTE,
      removalPolicy: RemovalPolicy.RETAIN,
    });
    for (const [indexName, names] of Object.entries(INDEX_KEYS)) {
      this.table.addGlobalSecondaryIndex({ indexName, ...keysOf(names), projectionType: ProjectionType.KEYS_ONLY });
    }
  }

  watch(monitoring: Monitoring): void {
    const period = Duration.minutes(1);
    // The table's own figures leave out its indexes, and a throttled index holds up the table's writes.
    const metrics = [undefined, ...Object.keys(INDEX_KEYS)].flatMap((index) =>
      ["Read", "Write"].map((kind) => {
        const dimensionsMap = { TableName: this.table.tableName, ...(index && { GlobalSecondaryIndexName: index }) };
        const metric = this.table.metric(`${kind}ThrottleEvents`, { dimensionsMap, statistic: "Sum", period });
        return [`${index ?? "table"}${kind}s`, metric] as const;
      }),
    );
    const usingMetrics = Object.fromEntries(metrics);
    const expression = `SUM([${Object.keys(usingMetrics).join(", ")}])`;
    monitoring.alarm(this, "table-throttled", {
      meaning: "DynamoDB keeps throttling the table or one of its indexes, which slows every task and leak shutdown.",
      metric: new MathExpression({ expression, usingMetrics, period, label: "throttled" }),
      // The SDK's retries absorb a short burst, as when a large operation starts.
      evaluationPeriods: 5,
      datapointsToAlarm: 3,
    });
    monitoring.graph("Throttled table requests", ...metrics.map(([label, metric]) => metric.with({ label })));
  }

  grantTo(user: Grantee): void {
    const { tableArn, tableName } = this.table;
    user.allow(["dynamodb:GetItem", "dynamodb:PutItem", "dynamodb:DeleteItem", "dynamodb:Query"], [tableArn]);
    user.allow(
      ["dynamodb:Query"],
      Object.keys(INDEX_KEYS).map((index) => `${tableArn}/index/${index}`),
    );
    user.setVariable("TABLE_NAME", tableName);
  }
}
