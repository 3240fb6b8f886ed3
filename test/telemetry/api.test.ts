import { describe, expect, it, vi } from "vitest";
import { KubeError } from "../../shared/telemetry/kube/client.ts";
import { reconcile } from "../../shared/telemetry/reconcile/run.ts";
import { createApiSite } from "../api/site.ts";
import { rackwright } from "../cli/run.ts";

const TOKEN = "a-secret-token";
const [CLUSTER, MONITOR] = ["/v1/admin/clusters/one", "/v1/admin/monitors/gpus"];

const kubeconfig = (user = {}, cluster = {}) =>
  JSON.stringify({
    contexts: [{ name: "a", context: { cluster: "a", user: "a" } }],
    clusters: [{ name: "a", cluster: { server: "https://127.0.0.1:1", ...cluster } }],
    users: [{ name: "a", user: { token: TOKEN, ...user } }],
  });

async function withMonitor() {
  const site = createApiSite();
  const registered = await site.call("PUT", CLUSTER, { kubeconfig: kubeconfig() });
  await site.call("PUT", MONITOR, { cluster: "one", dcgm: {} });
  return { ...site, registered };
}

describe("clusters and monitors", () => {
  it.each([
    [kubeconfig({ exec: { command: "true" } }), /user.exec: runs a command/],
    [kubeconfig({ "auth-provider": { name: "oidc" } }), /runs a command/],
    [kubeconfig({ tokenFile: "token" }), /tokenFile: names a local file/],
    [kubeconfig({ "token-file": "token" }), /token-file: names a local file/],
    [kubeconfig({ "client-key": "key.pem" }, { "certificate-authority": "ca.pem" }), /local file.*local file/],
    [kubeconfig({ "client-key-data": TOKEN }), /is not an unencrypted private key/],
    [kubeconfig({}, { "insecure-skip-tls-verify": true }), /any server/],
    [kubeconfig({}, { server: "http://127.0.0.1:1" }), /https URL/],
    [`users: [${TOKEN}`, /not valid YAML/],
  ])("refuse a kubeconfig without quoting or storing it (%#)", async (text, message) => {
    const site = createApiSite();
    const before = site.snapshot();
    const { status, body } = await site.call("PUT", CLUSTER, { kubeconfig: text });
    expect([status, body.detail]).toEqual([400, expect.stringMatching(message)]);
    expect(JSON.stringify(body)).not.toContain(TOKEN);
    expect(site.snapshot()).toEqual(before);
  });

  it("keep a kubeconfig only as a secret, until its last monitor and the cluster have gone", async () => {
    const { call, get, registered, snapshot } = await withMonitor();
    expect(JSON.stringify([registered, await get(CLUSTER), snapshot().items])).not.toContain(TOKEN);
    expect(JSON.stringify(snapshot().secrets)).toContain(TOKEN);
    expect((await call("DELETE", CLUSTER)).status).toBe(409);
    expect((await call("DELETE", MONITOR)).body.state).toBe("deleting");
    expect((await call("PUT", MONITOR, { cluster: "one", dcgm: {} })).status).toBe(409);
    expect((await call("DELETE", `${MONITOR}?orphan=true`)).status).toBe(204);
    expect((await call("DELETE", CLUSTER)).status).toBe(204);
    expect(snapshot().secrets).toEqual([]);
  });

  it("write nothing for a repeat, a dry run or an unknown cluster", async () => {
    const { call, snapshot } = await withMonitor();
    const before = snapshot();
    expect((await call("PUT", MONITOR, { dcgm: {}, cluster: "one" })).body.change).toBe("unchanged");
    expect((await call("PUT", `${MONITOR}?dryRun=true`, { cluster: "one", neuron: {} })).body.change).toBe("updated");
    expect((await call("PUT", MONITOR, { cluster: "two", dcgm: {} })).body.detail).toMatch(/not registered/);
    expect(snapshot()).toEqual(before);
  });

  it("are reconciled by one run at a time, which picks up a change made meanwhile", async () => {
    const { ports, send, get, clock } = await withMonitor();
    const fail = vi.fn(() => Promise.reject(new KubeError("No route")));
    const reconciler = { ...ports, deployment: "test", connect: ({ server }) => ({ server, send: fail, close() {} }) };
    fail.mockImplementationOnce(async () => {
      await send("PUT", MONITOR, { cluster: "one", neuron: {} });
      await reconcile(reconciler, "one");
      throw new KubeError("No route");
    });
    await clock.run(reconcile(reconciler));
    expect(fail).toHaveBeenCalledTimes(2);
    expect(await get(MONITOR)).toMatchObject({ observedGeneration: 2, state: "degraded" });
    await clock.advance(6 * 60_000);
    expect((await get(MONITOR)).state).toBe("unknown");
  });

  it("are rendered by the CLI with no API", async () => {
    const { status, json } = await rackwright("monitors render examples/monitors.yaml --json");
    expect(status).toBe(0);
    expect(json().items.map(({ kind, metadata }) => `${kind} ${metadata.name}`)).toContain("DaemonSet gpus-dcgm");
    expect((await rackwright("monitors render examples/rules.yaml")).status).toBe(2);
  });
});
