import { build } from "esbuild";
import { describe, expect, it } from "vitest";
import {
  AddressError,
  ApiError,
  BadReplyError,
  CredentialsError,
  collect,
  createClient,
  UnreachableError,
} from "../../client/index.ts";
import { anOperation, page, problem, scriptedApi } from "./scripted-api.ts";

const request = { action: "warm_reset", target: { racks: ["r001"] } } as const;

describe("requests", () => {
  it("follows pages, even an empty one, and only as far as the loop goes", async () => {
    const pages = [page([anOperation({ id: "a" })], "1"), page([], "2"), page([anOperation({ id: "b" })])];
    const { api, seen } = await scriptedApi(({ query }) => pages[Number(query.get("next"))]);
    const client = createClient({ url: api });

    expect((await collect(client.operations({ rack: "r001" }))).map(({ id }) => id)).toEqual(["a", "b"]);
    expect(seen.map(({ query }) => query.get("rack"))).toEqual(["r001", "r001", "r001"]);
    await collect(client.operations(), 1);
    expect(seen).toHaveLength(4);
  });

  it("sends an operation whose answer was lost again, under the same key", async () => {
    const { api, seen } = await scriptedApi(
      (_, n) => (["drop", { status: 503 }] as const)[n] ?? { body: anOperation() },
    );
    await createClient({ url: api }).startOperation(request);
    const keys = seen.map(({ headers }) => headers["idempotency-key"]);
    expect(keys).toEqual(Array(3).fill(expect.stringMatching(/^[\da-f-]{36}$/)));
    expect(new Set(keys).size).toBe(1);
  });

  it("repeats neither a refusal nor a change that is unsafe to repeat", async () => {
    const { api, seen } = await scriptedApi(({ method }) => (method === "GET" ? problem(404, "No rack r9") : "drop"));
    const client = createClient({ url: api });
    await expect(client.rack("r9")).rejects.toMatchObject({ status: 404, code: "some_code", message: "No rack r9" });
    await expect(client.deleteRack("r1")).rejects.toThrow(UnreachableError);
    expect(seen).toHaveLength(2);
  });

  it("gives up on an API that never answers", async () => {
    const { api } = await scriptedApi(() => "hang");
    await expect(createClient({ url: api, timeoutMs: 50, retries: 0 }).rack("r1")).rejects.toThrow(
      "no answer in 0.05 s",
    );
  });

  it.each([{ raw: "<html>Sign in</html>" }, { body: { ...anOperation(), state: "fine" } }])(
    "takes no unreadable answer for a success",
    async (answer) => {
      const { api } = await scriptedApi(() => answer);
      await expect(createClient({ url: api }).operation("op1")).rejects.toThrow(BadReplyError);
    },
  );

  it("does not take a body to where a redirect points", async () => {
    const { api, seen } = await scriptedApi(() => ({ status: 307, headers: { location: "/elsewhere" } }));
    await expect(createClient({ url: api }).putRack("r1", {})).rejects.toThrow(ApiError);
    expect(seen).toHaveLength(1);
  });

  it("keeps a name inside its path segment", async () => {
    const { api, seen } = await scriptedApi(() => problem(404, "none"));
    const client = createClient({ url: `${api}/base/` });
    await expect(client.release("../a b?#", "x & y")).rejects.toThrow(ApiError);
    expect(seen[0].url).toBe("/base/v1/components/..%252Fa%20b%3F%23/hold?reason=x%20%26%20y");
    for (const name of ["", ".", ".."]) await expect(async () => client.deleteRack(name)).rejects.toThrow(AddressError);
  });
});

describe("signing", () => {
  const url = "https://abc123.execute-api.eu-west-1.amazonaws.com";
  const credentials = async () => ({ accessKeyId: "AKID", secretAccessKey: "secret", sessionToken: "token" });

  /** The headers of one request, which goes no further than this function. */
  async function headersOf(options: Parameters<typeof createClient>[0]) {
    let headers = new Headers();
    const fetch = async (_url: string, init: RequestInit) => {
      headers = new Headers(init.headers);
      return Response.json(anOperation());
    };
    await createClient({ ...options, fetch }).startOperation(request, "key-1");
    return headers;
  }

  it("signs for the region in the API's name, idempotency key included", async () => {
    const headers = await headersOf({ url, credentials, region: "us-west-2" });
    expect(headers.get("authorization")).toMatch(
      /^AWS4-HMAC-SHA256 Credential=AKID\/\d{8}\/eu-west-1\/execute-api\/aws4_request, SignedHeaders=host;idempotency-key;/,
    );
    expect(headers.get("x-amz-security-token")).toBe("token");
  });

  it("uses the usual credential chain and region behind a custom domain", async () => {
    const headers = await headersOf({ url: "https://racks.example" });
    expect(headers.get("authorization")).toMatch(/Credential=local\/\d{8}\/us-east-1\//);
  });

  it.each(["http://127.0.0.1:1", "http://localhost:1", "http://[::1]:1"])("does not sign for %s", async (url) => {
    expect((await headersOf({ url, credentials })).has("authorization")).toBe(false);
  });

  it("says when there are no credentials", async () => {
    const none = () => Promise.reject(new Error("The session has expired"));
    await expect(headersOf({ url, credentials: none })).rejects.toThrow(CredentialsError);
  });

  it.each(["racks.example", "http://racks.example", "http://127.0.0.1.example", "https://a:b@racks.example"])(
    "refuses the address %s",
    (url) => expect(() => createClient({ url })).toThrow(AddressError),
  );
});

it("has a core that bundles for a browser", async () => {
  const options = { bundle: true, write: false, platform: "browser", logLevel: "silent" } as const;
  const { outputFiles } = await build({ ...options, entryPoints: ["client/api-client.ts"] });
  expect(outputFiles[0].text).not.toMatch(/\bBuffer\.|\bprocess\.env/);
});
