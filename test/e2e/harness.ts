import { randomUUID } from "node:crypto";
import { SQS } from "@aws-sdk/client-sqs";
import { onTestFinished, vi } from "vitest";
import type { EntryKind, JournalEntry } from "../../local/cloud/journal.ts";
import type { Call, NicoSimulator, Truth } from "../../local/nico/index.ts";
import type { SiteFault } from "../../local/site/control.ts";
import { type LocalSiteOptions, type OpenSite, openSite } from "../../local/site/index.ts";
import { isFinal } from "../../shared/operations/outcomes.ts";
import type { AdminRequest } from "../../shared/operations/request.ts";
import type { OperationView, ResultView } from "../../shared/operations/views.ts";

// biome-ignore lint/suspicious/noExplicitAny: a test checks a reply's shape by its assertions
type Json = any;

export interface Reply {
  status: number;
  headers: Headers;
  body: Json;
}

export type FinishedOperation = OperationView & { results: ResultView[] };

/** Generous, because it costs time only when a test is failing anyway. */
const PATIENCE = { timeout: 240_000, interval: 100 };

/** Resolves to the first truthy value that `look` gives. */
export const until = <T>(look: () => T | Promise<T>, timeout = PATIENCE.timeout) =>
  vi.waitUntil(look, { ...PATIENCE, timeout });

/** Sends text as it is, and anything else as JSON. */
async function send(url: string, method: string, body?: unknown, headers = {}): Promise<Reply> {
  const response = await fetch(url, {
    method,
    headers: { "content-type": "application/json", ...headers },
    body: typeof body === "string" ? body : JSON.stringify(body),
  });
  const text = await response.text();
  return { status: response.status, headers: response.headers, body: text ? JSON.parse(text) : undefined };
}

/** A local site, driven over HTTP as a user would. `local` has its addresses, its cloud and its simulator. */
export class TestSite {
  constructor(readonly local: OpenSite) {}

  /** For `beforeAll`. Close it in `afterAll`. */
  static async start(options: LocalSiteOptions = {}): Promise<TestSite> {
    return new TestSite(await openSite(options));
  }

  get simulator(): NicoSimulator {
    if (!this.local.simulator) throw new Error("This site has no simulator");
    return this.local.simulator;
  }

  close = () => this.local.close();

  api = (method: string, path: string, body?: unknown, headers?: Record<string, string>) =>
    send(this.local.api + path, method, body, headers);
  control = (method: string, path: string, body?: unknown) => send(this.local.control + path, method, body);

  // From here on, a reply that is not a success throws.
  get = (path: string) => this.bodyOf(this.api("GET", path));
  manifest = (rack: string) => this.bodyOf(this.control("GET", `/manifests/${rack}`));
  tick = () => this.bodyOf(this.control("POST", "/tick"));
  fault = (fault: SiteFault["fault"], mac?: string, active = true) =>
    this.bodyOf(this.control("POST", "/faults", { fault, mac, active }));
  putEvent = (detailType: string, detail: object, source = "test") =>
    this.bodyOf(this.control("POST", "/events", { source, detailType, detail }));
  importRack = async (rack: string) => this.bodyOf(this.api("PUT", `/v1/racks/${rack}`, await this.manifest(rack)));

  /** Every item of a list route, across its pages. */
  async list<Item = Json>(path: string): Promise<Item[]> {
    const items: Item[] = [];
    let next: string | null = null;
    do {
      const page: Json = await this.get(next ? `${path}${path.includes("?") ? "&" : "?"}next=${next}` : path);
      items.push(...page.items);
      next = page.next;
    } while (next);
    return items;
  }

  /** The components that have all of these values, such as `{ type: "compute", power: "on" }`. */
  async truth(where: Partial<Truth> = {}): Promise<Truth[]> {
    const { items } = await this.bodyOf(this.control("GET", "/truth"));
    return items.filter((item: Json) => Object.entries(where).every(([field, value]) => item[field] === value));
  }

  /** The calls that NICo got: of the named RPCs, or all. */
  async calls(...rpcs: string[]): Promise<Call[]> {
    const { items } = await this.bodyOf(this.control("GET", "/calls"));
    return items.filter(({ rpc }: Call) => rpcs.length === 0 || rpcs.includes(rpc));
  }

  /** Throws if entries were dropped, since a search of what is left would prove nothing. */
  async log(kind?: EntryKind): Promise<JournalEntry[]> {
    const { items, dropped } = await this.bodyOf(this.control("GET", "/log"));
    if (dropped > 0) throw new Error(`The log has dropped ${dropped} entries`);
    return items.filter((entry: JournalEntry) => entry.kind === (kind ?? entry.kind));
  }

  /** The details of the events of one type, oldest first. */
  events(detailType: string): Json[] {
    const events: Json[] = this.local.cloud.journal.entries("event").map(({ body }) => body);
    return events.filter((event) => event["detail-type"] === detailType).map((event) => event.detail);
  }

  /** Denied calls, failed invocations and executions, and dead letters. A healthy run has none. */
  async problems(): Promise<unknown[]> {
    const { items, deadLetters } = await this.bodyOf(this.control("GET", "/problems"));
    return [...items, ...deadLetters];
  }

  /** Aborts every running execution, and says how many there were. */
  async killExecutions(): Promise<number> {
    const { stepFunctions } = this.local.cloud;
    const kills = stepFunctions.executions().map(({ executionArn }) => stepFunctions.kill(executionArn));
    return (await Promise.all(kills)).filter(Boolean).length;
  }

  /** Passes NICo's replies to one RPC through `change`, until the test ends. */
  onReply(rpc: string, change: (reply: Json) => Json): void {
    const { service } = this.simulator;
    const start = service.start.bind(service);
    const spy = vi.spyOn(service, "start").mockImplementation((method, request, identity) => {
      const exchange = start(method, request, identity);
      if (method.name !== rpc) return exchange;
      return { ...exchange, reply: exchange.reply.then(change) };
    });
    onTestFinished(() => spy.mockRestore());
  }

  /**
   * Sends every message that a queue has ever had once more, with a new deduplication id as a redrive gives it.
   * Resolves to their number when all have been handled.
   */
  async redriveAll(): Promise<number> {
    const sqs = new SQS({ endpoint: this.local.aws });
    onTestFinished(() => sqs.destroy());
    const urlOf = async (QueueName: string) => (await sqs.getQueueUrl({ QueueName })).QueueUrl;
    const sent = await this.log("message");
    for (const { origin, body } of sent) {
      const { MessageBody, MessageGroupId } = body as Json;
      await sqs.sendMessage({
        QueueUrl: await urlOf(origin),
        MessageBody: JSON.stringify(MessageBody),
        ...(MessageGroupId && { MessageGroupId, MessageDeduplicationId: randomUUID() }),
      });
    }
    for (const queue of new Set(sent.map(({ origin }) => origin))) {
      const QueueUrl = await urlOf(queue);
      await until(async () => {
        const { Attributes = {} } = await sqs.getQueueAttributes({ QueueUrl, AttributeNames: ["All"] });
        return (
          Attributes.ApproximateNumberOfMessages === "0" && Attributes.ApproximateNumberOfMessagesNotVisible === "0"
        );
      });
    }
    return sent.length;
  }

  /** Takes a name as the stack's code gives it, such as `nico/flow`. */
  setSecret = (name: string, value: string) => this.local.cloud.secrets.set(this.local.secretPrefix + name, value);
  secretNames = () => this.local.cloud.secrets.names().map((name) => name.replace(this.local.secretPrefix, ""));

  /** Uses the admin route when the request has an override. */
  submit(request: AdminRequest): Promise<OperationView> {
    return this.bodyOf(this.api("POST", request.override ? "/v1/admin/operations" : "/v1/operations", request));
  }

  retry = async (id: string) => this.finished((await this.bodyOf(this.api("POST", `/v1/operations/${id}/retry`))).id);

  /** A rack's conditions of one type. */
  async conditions(rack: string, type: string): Promise<Json[]> {
    return (await this.get(`/v1/racks/${rack}`)).conditions.filter((condition: Json) => condition.type === type);
  }

  /** Waits for an operation's final state. */
  async finished(id: string, timeout?: number): Promise<FinishedOperation> {
    let operation: OperationView | undefined;
    const look = async () => {
      operation = (await this.get(`/v1/operations/${id}`)) as OperationView;
      return isFinal(operation.state) && operation;
    };
    const final = await until(look, timeout).catch((cause) => {
      const seen = JSON.stringify({ operation, problems: this.local.cloud.journal.problems }, null, 2);
      throw new Error(`Operation ${id} did not finish: ${seen}`, { cause });
    });
    return { ...final, results: await this.list(`/v1/operations/${id}/results`) };
  }

  async run(request: AdminRequest, timeout?: number): Promise<FinishedOperation> {
    return this.finished((await this.submit(request)).id, timeout);
  }

  private async bodyOf(reply: Promise<Reply>): Promise<Json> {
    const { status, body } = await reply;
    if (status < 300) return body;
    throw new Error([`${status}: ${JSON.stringify(body)}`, ...this.local.cloud.journal.problems].join("\n"));
  }
}

/** A site that closes when the current test ends. */
export async function startSite(options: LocalSiteOptions = {}): Promise<TestSite> {
  const site = await TestSite.start(options);
  onTestFinished(site.close);
  return site;
}
