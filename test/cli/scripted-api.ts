// An API whose answers a test chooses, for what a real site cannot be made to do: outages, pages and hostile text.
import { createServer, type IncomingHttpHeaders } from "node:http";
import type { AddressInfo } from "node:net";
import { text } from "node:stream/consumers";
import { onTestFinished } from "vitest";
import { countOutcomes } from "../../shared/operations/outcomes.ts";
import type { DryRunView, OperationView, ResultView, TaskView } from "../../shared/operations/views.ts";

export interface Seen {
  method: string;
  url: string;
  path: string;
  query: URLSearchParams;
  headers: IncomingHttpHeaders;
  body?: Record<string, unknown>;
}

export type Answer =
  { status?: number; body?: unknown; raw?: string; headers?: Record<string, string> } | "drop" | "hang";

export async function scriptedApi(answer: (request: Seen, earlier: number) => Answer | Promise<Answer>) {
  const seen: Seen[] = [];
  const server = createServer(async (request, response) => {
    const { method = "", url = "", headers } = request;
    const { pathname: path, searchParams: query } = new URL(url, "http://127.0.0.1");
    const sent = await text(request);
    const entry = { method, url, path, query, headers, body: sent ? JSON.parse(sent) : undefined };
    const reply = await answer(entry, seen.push(entry) - 1);
    if (reply === "drop") request.socket.destroy();
    else if (reply !== "hang")
      response.writeHead(reply.status ?? 200, reply.headers).end(reply.raw ?? JSON.stringify(reply.body));
  });
  await new Promise<void>((resolve) => server.listen(0, "127.0.0.1", resolve));
  onTestFinished(() => {
    server.close();
    server.closeAllConnections();
  });
  return { api: `http://127.0.0.1:${(server.address() as AddressInfo).port}`, seen };
}

export const page = (items: unknown[], next: string | null = null) => ({ body: { items, next } });

export const problem = (status: number, detail: string, code = "some_code") => ({
  status,
  body: { type: "about:blank", title: "Problem", status, detail, code },
});

const AT = "2027-01-31T22:00:00.000Z";
export const racks = (some: Partial<OperationView["racks"]>) => ({
  ...{ queued: 0, running: 0, succeeded: 0, failed: 0, refused: 0, cancelled: 0 },
  ...some,
});

export const anOperation = (fields: Partial<OperationView> = {}): OperationView => ({
  id: "op1",
  action: "power_off",
  state: "running",
  requestedBy: "arn:aws:iam::000000000000:user/operator",
  reason: null,
  override: null,
  targetSummary: "r001",
  counts: countOutcomes(["pending", "pending"]),
  racks: racks({ running: 1 }),
  waitingOn: null,
  controls: [],
  createdAt: AT,
  startedAt: AT,
  finishedAt: null,
  ...fields,
});

export const aTask = (fields: Partial<TaskView> = {}): TaskView => ({
  id: "task1",
  rack: "r001",
  state: "running",
  rule: "default",
  wave: null,
  counts: countOutcomes(["pending", "pending"]),
  waitingOn: null,
  error: null,
  stages: [{ name: "trays off", startedAt: AT, endedAt: null }],
  startedAt: AT,
  finishedAt: null,
  ...fields,
});

export const aResult = (fields: Partial<ResultView> = {}): ResultView => ({
  component: "02:00:00:00:00:01",
  name: "gpu1-r001",
  rack: "r001",
  type: "compute",
  slot: 1,
  outcome: "done",
  error: null,
  note: null,
  activity: null,
  ...fields,
});

export const aDryRun = (fields: Partial<DryRunView> = {}): DryRunView => ({
  dryRun: true,
  action: "power_off",
  targetSummary: "r001",
  racks: 1,
  components: 2,
  plan: { stages: [{ rule: "default", name: "trays off", components: 2, commands: 2 }], waves: [1] },
  disruptive: true,
  refusals: [],
  refusedRacks: [],
  warnings: [],
  estimatedTime: "40s",
  powerDomainsTogether: 1,
  ...fields,
});
