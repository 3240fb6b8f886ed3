import { once } from "node:events";
import { type IncomingMessage, request } from "node:http";
import { text } from "node:stream/consumers";
import { describe, expect, onTestFinished, test, vi } from "vitest";
import { type ConsoleOptions, startConsole } from "../../../cli/console/server.ts";
import { TOKEN_FRAGMENT, TOKEN_HEADER } from "../../../client/console-protocol.ts";
import { rackwright } from "../run.ts";
import { type Answer, scriptedApi } from "../scripted-api.ts";

async function serve(options: ConsoleOptions) {
  const running = await startConsole(options);
  onTestFinished(running.close);
  const { port, origin, hash } = new URL(running.url);
  const token = hash.slice(TOKEN_FRAGMENT.length);

  // Unlike fetch, this sends the path and the Host as they are given.
  async function send(path: string, { method = "GET", headers = {}, body = "", signedIn = true } = {}) {
    const all = { ...(signedIn && { [TOKEN_HEADER]: token }), ...headers };
    const sent = request({ host: "127.0.0.1", port, path, method, headers: all, agent: false }).end(body);
    const [response] = (await once(sent, "response")) as [IncomingMessage];
    return { status: response.statusCode, headers: response.headers, body: await text(response) };
  }
  return { send, port, origin, token };
}

async function serveScripted(answer: Answer = { body: { items: [] } }) {
  const { api, seen } = await scriptedApi(() => answer);
  return { ...(await serve({ api: `${api}/stage` })), seen };
}

describe("refuses, and sends nothing to the API", () => {
  test("without this run's token in its header", async () => {
    const { send, token, seen } = await serveScripted();
    const other = await serveScripted();

    for (const wrong of ["", token.slice(1), `${token}x`, "é".repeat(token.length), other.token]) {
      expect((await send("/v1/racks", { headers: { [TOKEN_HEADER]: wrong } })).status).toBe(401);
    }
    const elsewhere = await send(`/v1/racks?token=${token}`, {
      signedIn: false,
      headers: { cookie: `token=${token}` },
    });

    expect(JSON.parse(elsewhere.body)).toMatchObject({ status: 401, code: "console_token" });
    expect(elsewhere.body).not.toContain(token);
    expect(seen).toEqual([]);
  });

  test("under another Host, even for the page", async () => {
    const { send, port, seen } = await serveScripted();
    for (const host of [`rebound.example:${port}`, `127.0.0.1.example:${port}`, "127.0.0.1", "localhost:1"]) {
      for (const path of ["/", "/v1/racks"]) expect((await send(path, { headers: { host } })).status).toBe(403);
    }
    expect(seen).toEqual([]);
  });

  test("from another Origin, even with the token", async () => {
    const { send, port, seen } = await serveScripted();
    for (const origin of ["https://other.example", "null", "http://127.0.0.1:1", `https://127.0.0.1:${port}`]) {
      for (const method of ["POST", "OPTIONS"]) {
        const { status, headers } = await send("/v1/operations", { method, headers: { origin } });
        expect([status, headers["access-control-allow-origin"]]).toEqual([403, undefined]);
      }
    }
    expect(seen).toEqual([]);
  });

  test.each([
    ["/v1/../truth", 400],
    ["/v1/%2e%2e/truth", 400],
    ["/v1/..%2Ftruth", 400],
    ["/v1/..\\truth", 400],
    ["/v2/racks", 404],
    ["/v1", 404],
    ["//v1/racks", 404],
    ["/../../package.json", 404],
  ])("the path %s", async (path, status) => {
    const { send, seen } = await serveScripted();
    expect([(await send(path)).status, seen]).toEqual([status, []]);
  });

  test("a method that the API lacks, and a body past the limit", async () => {
    const { send, seen } = await serveScripted();
    const post = (headers: object) => send("/v1/operations", { method: "POST", headers });

    expect((await send("/v1/racks", { method: "TRACE" })).status).toBe(405);
    expect((await post({ "content-length": 1024 * 1024 + 1 })).status).toBe(413);
    expect((await post({ "transfer-encoding": "chunked" })).status).toBe(411);
    expect(seen).toEqual([]);
  });
});

test("serves the page at each deep link, under a strict policy and without the token", async () => {
  const { send, token, port } = await serveScripted();
  for (const path of ["/", "/racks/a.1?component=x", "/operations/op1", "/main.js"]) {
    const { status, headers, body } = await send(path, { signedIn: false, headers: { host: `localhost:${port}` } });
    expect(status).toBe(200);
    expect(headers["content-security-policy"]).toMatch(/^default-src 'none'.*frame-ancestors 'none'/);
    expect(headers["content-security-policy"]).not.toContain("unsafe");
    expect(headers["referrer-policy"]).toBe("no-referrer");
    expect(body).not.toContain(token);
  }
});

test("forwards the body and the idempotency key, and nothing else of the browser's", async () => {
  const { send, origin, token, seen } = await serveScripted({ status: 202, body: { id: "op1" } });
  const headers = { origin, cookie: "a=b", authorization: "Basic x", "idempotency-key": "key1" };

  const reply = await send("/v1/operations?a=b%20c", { method: "POST", headers, body: '{"reason":"Kühlung"}' });

  expect(reply).toMatchObject({ status: 202, body: '{"id":"op1"}' });
  expect(seen).toMatchObject([
    { url: "/stage/v1/operations?a=b%20c", body: { reason: "Kühlung" }, headers: { "idempotency-key": "key1" } },
  ]);
  expect(JSON.stringify(seen[0]?.headers)).not.toMatch(new RegExp(`${token}|cookie|authorization|origin`));
});

test("follows no redirect, and lets no answer of the API become a page", async () => {
  const headers = { location: "/elsewhere", "content-type": "text/html", "set-cookie": "a=b" };
  const { send, seen } = await serveScripted({ status: 307, headers, raw: "<h1>Moved</h1>" });

  const reply = await send("/v1/racks");

  expect(seen).toHaveLength(1);
  expect(reply.headers["content-type"]).toBe("application/json");
  expect([reply.headers.location, reply.headers["set-cookie"]]).toEqual([undefined, undefined]);
});

test("sends a change once, and says so when its answer is lost", async () => {
  const { send, seen } = await serveScripted("drop");
  const { status, body } = await send("/v1/operations", { method: "POST", body: "{}" });
  expect([status, JSON.parse(body).code, seen.length]).toEqual([504, "api_unreachable", 1]);
  expect(body).not.toContain("/stage");
});

describe("for an API on AWS", () => {
  const api = "https://abc.execute-api.eu-north-1.amazonaws.com";

  test("signs with the operator's credentials", async () => {
    const fetch = vi.fn(async (_url: string, _init: RequestInit) => Response.json({}));
    const credentials = async () => ({ accessKeyId: "AKIDOPERATOR", secretAccessKey: "secret" });
    const { send } = await serve({ api, fetch, credentials });

    await send("/v1/racks");

    const [url, init] = fetch.mock.calls[0] ?? [];
    expect(url).toBe(`${api}/v1/racks`);
    expect(new Headers(init?.headers).get("authorization")).toMatch(/AKIDOPERATOR\/\d+\/eu-north-1\/execute-api/);
  });

  test("says when there are none", async () => {
    const fetch = vi.fn();
    const { send } = await serve({ api, fetch, credentials: () => Promise.reject(new Error("the login expired")) });
    const { status, body } = await send("/v1/racks");
    expect([status, JSON.parse(body).detail]).toEqual([401, "No usable AWS credentials: the login expired"]);
    expect(fetch).not.toHaveBeenCalled();
  });
});

describe("rackwright console", () => {
  test("prints its link once, and Ctrl-C ends it", async () => {
    const { api } = await scriptedApi(() => "drop");
    const { status, stdout, stderr } = await rackwright("console", { api, interruptAt: /Ctrl-C/ });
    expect(status).toBe(0);
    expect(stdout).toMatch(/^Open the console: http:\/\/127\.0\.0\.1:\d+\/#token=[\w-]{43}\n$/);
    expect(stderr).not.toContain("token");
  });

  test("refuses a port that is taken or is none", async () => {
    const { api } = await scriptedApi(() => "drop");
    const taken = await rackwright(`console --port ${new URL(api).port}`, { api });
    const none = await rackwright("console --port 70000", { api });
    expect(taken).toMatchObject({ status: 2, stderr: expect.stringContaining("Choose another --port") });
    expect(none).toMatchObject({ status: 2, stderr: expect.stringContaining("from 1 to 65535") });
  });
});
