import { EventEmitter } from "node:events";
import { setTimeout as delay } from "node:timers/promises";
import { z } from "zod";
import { arnOf } from "./account.ts";
import { type AwsCall, type AwsService, parseCall, readReply } from "./aws-protocol.ts";
import { dynalite } from "./emulators.ts";
import type { Journal } from "./journal.ts";
import type { Stack } from "./stack.ts";

const indexes = z.array(z.object({ IndexName: z.string(), KeySchema: z.unknown(), Projection: z.unknown() }));
const tableSchema = z.object({
  AttributeDefinitions: z.unknown(),
  KeySchema: z.unknown(),
  GlobalSecondaryIndexes: indexes.optional(),
  LocalSecondaryIndexes: indexes.optional(),
  StreamSpecification: z.never("dynalite has no streams").optional(),
});
const callSchema = z.object({
  TableName: z.string().optional(),
  IndexName: z.string().optional(),
  RequestItems: z.record(z.string(), z.unknown()).default({}),
});
const WRITES = new Set(["PutItem", "UpdateItem", "BatchWriteItem"]);

/** dynalite insists on the form of a signature, and checks nothing in it. */
const HEADERS = {
  "content-type": "application/x-amz-json-1.0",
  authorization: "AWS4-HMAC-SHA256 Credential=local, SignedHeaders=host, Signature=local",
  "x-amz-date": "local",
};

export class DynamoDb implements AwsService {
  private readonly emulator = dynalite({ createTableMs: 0 });

  constructor(private readonly journal: Journal) {}

  async createTables(stack: Stack): Promise<void> {
    for (const type of ["AWS::DynamoDB::Table", "AWS::DynamoDB::GlobalTable"] as const) {
      for (const { name: TableName, properties } of stack.resources(type, tableSchema)) {
        await this.send("CreateTable", { ...properties, TableName, BillingMode: "PAY_PER_REQUEST" });
        const describe = (): Promise<{ Table: { TableStatus: string } }> => this.send("DescribeTable", { TableName });
        while ((await describe()).Table.TableStatus !== "ACTIVE") await delay(1);
      }
    }
  }

  async serve(call: AwsCall): Promise<unknown> {
    const { operation, input } = call;
    const { TableName, IndexName, RequestItems } = parseCall(callSchema, call);
    const tables = TableName === undefined ? Object.keys(RequestItems) : [TableName];
    for (const table of tables.length > 0 ? tables : ["*"]) {
      const resource = IndexName ? `table/${table}/index/${IndexName}` : `table/${table}`;
      call.authorize(`dynamodb:${operation}`, arnOf("dynamodb", resource));
    }
    const output = await this.send(operation, input);
    if (WRITES.has(operation)) this.journal.record("item", tables.join(), input.Item ?? input);
    return output;
  }

  /** Hands the request straight to dynalite's listener: no second HTTP hop, and no port that bypasses IAM. */
  private async send<Output>(operation: string, input: unknown): Promise<Output> {
    const request = Object.assign(new EventEmitter(), {
      method: "POST",
      url: "/",
      headers: { ...HEADERS, "x-amz-target": `DynamoDB_20120810.${operation}` },
    });
    const response = { statusCode: 200, setHeader: (): void => {} };
    const body = await new Promise<string>((end) => {
      this.emulator.emit("request", request, Object.assign(response, { end }));
      request.emit("data", Buffer.from(JSON.stringify(input)));
      request.emit("end");
    });
    return readReply(response.statusCode, body);
  }
}
