import { once } from "node:events";
import type { RequestListener } from "node:http";
import { createServer } from "node:https";
import type { AddressInfo } from "node:net";
import { describe, expect, it, onTestFinished, vi } from "vitest";
import { createCertificates } from "../../local/nico/certificates.ts";
import { KubeApi } from "../../shared/telemetry/kube/api.ts";
import { connectKube } from "../../shared/telemetry/kube/client.ts";
import { type Access, readKubeconfig, writeKubeconfig } from "../../shared/telemetry/kube/kubeconfig.ts";

const token = "a-secret-token";
const certificates = await createCertificates();
const noGroups: RequestListener = (_, response) => response.end('{"groups": []}');

async function cluster(answer: RequestListener, access: Partial<Access> = {}) {
  const seen = { paths: [] as string[], handshakes: 0 };
  const listener = createServer(certificates.server, answer).listen(0, "127.0.0.1");
  listener.on("request", ({ url }) => seen.paths.push(url)).on("secureConnection", () => seen.handshakes++);
  await once(listener, "listening");
  const server = `https://127.0.0.1:${(listener.address() as AddressInfo).port}/prefix`;
  const connection = connectKube({ server, ca: certificates.ca, token, ...access });
  onTestFinished(() => {
    connection.close();
    listener.close().closeAllConnections();
  });
  return { api: new KubeApi(connection), seen };
}

describe("a connection to a cluster", () => {
  it("keeps the server's path, and shakes hands once", async () => {
    const { api, seen } = await cluster(noGroups);
    await api.discover();
    await api.discover();
    expect(seen).toEqual({ paths: ["/prefix/apis", "/prefix/apis"], handshakes: 1 });
  });

  it("serves more calls at once than it has sockets, with replies in chunks", async () => {
    const { api, seen } = await cluster((_, response) => response.write('{"groups":', () => response.end("[]}")));
    await Promise.all(Array.from({ length: 40 }, () => api.discover()));
    expect(seen.handshakes).toBe(8);
  });

  it.each([
    [{ ca: undefined }, /Cannot reach .*certificate/],
    [{ serverName: "another.invalid" }, /Cannot reach .*another.invalid/],
  ])("sends nothing to a server that it cannot verify (%j)", async (access, message) => {
    const { api, seen } = await cluster(noGroups, access);
    await expect(api.discover()).rejects.toThrow(message);
    expect(seen.paths).toEqual([]);
  });

  it("follows no redirect", async () => {
    const { api, seen } = await cluster((_, response) => response.writeHead(302, { location: "/elsewhere" }).end());
    await expect(api.discover()).rejects.toThrow("answered 302, and not as Kubernetes does");
    expect(seen.paths).toHaveLength(1);
  });

  it("does not take a proxy's 404 for a missing object", async () => {
    const resources = JSON.stringify({ resources: [{ name: "services", kind: "Service", namespaced: true }] });
    const { api } = await cluster(({ url }, response) =>
      url.endsWith("/v1") ? response.end(resources) : response.writeHead(404).end("Not found"),
    );
    await expect(api.get({ kind: "Service", metadata: { name: "a", namespace: "b" } })).rejects.toThrow("answered 404");
  });

  it("hides a token that the server quotes", async () => {
    const { api } = await cluster(({ headers }, response) =>
      response.writeHead(401).end(JSON.stringify({ kind: "Status", message: headers.authorization })),
    );
    await expect(api.discover()).rejects.toMatchObject({ status: 401, message: "Bearer [token]" });
  });

  it("refuses a reply over 32 MB", async () => {
    const { api } = await cluster((_, response) => response.end(Buffer.alloc(33 * 1024 * 1024)));
    await expect(api.discover()).rejects.toThrow("larger than 32 MB");
  });

  it("gives up on a reply that stalls", async () => {
    const deadline = new AbortController();
    const timeout = vi.spyOn(AbortSignal, "timeout").mockReturnValue(deadline.signal);
    onTestFinished(() => timeout.mockRestore());
    const { api } = await cluster((_, response) => response.write("{", () => setTimeout(() => deadline.abort(), 50)));
    await expect(api.discover()).rejects.toThrow("no answer in 10 s");
    expect(timeout).toHaveBeenCalledWith(10_000);
  });
});

describe("reading a kubeconfig, which opens no connection", () => {
  it.each(["169.254.7.7", "0xa9fe0707", "[::ffff:169.254.7.7]", "[fe80::7]"])("refuses the server %s", (host) => {
    expect(() => readKubeconfig(writeKubeconfig({ server: `https://${host}`, token }))).toThrow("link-local");
  });

  it("leaves behind what another context's user names", () => {
    const access = { server: "https://127.0.0.1:1", token };
    const file = JSON.parse(writeKubeconfig(access));
    file.users.push({ name: "other", user: { "token-file": "absent", exec: { command: "true" } } });
    expect(readKubeconfig(JSON.stringify(file))).toEqual(access);
  });
});
