import { readFileSync } from "node:fs";
import { beforeAll, describe, expect, inject, it, vi } from "vitest";
import { parse } from "yaml";
import { createMemoryPorts } from "../../local/memory/index.ts";
import { listComponents } from "../../shared/inventory/components/components.ts";
import { conditionOf } from "../../shared/inventory/shapes/condition.ts";
import { systemClock } from "../../shared/platform/clock.ts";
import { renderMonitor } from "../../shared/telemetry/build/monitor.ts";
import { KubeApi } from "../../shared/telemetry/kube/api.ts";
import { connectKube, KubeError } from "../../shared/telemetry/kube/client.ts";
import { writeKubeconfig } from "../../shared/telemetry/kube/kubeconfig.ts";
import { saveCluster } from "../../shared/telemetry/manage-clusters.ts";
import { deleteMonitor, requireMonitor, saveMonitor } from "../../shared/telemetry/manage-monitors.ts";
import { ALL_KINDS, describeObject, KINDS } from "../../shared/telemetry/objects.ts";
import { reconcile } from "../../shared/telemetry/reconcile/run.ts";
import { monitorKey, monitors, viewMonitor } from "../../shared/telemetry/records.ts";
import { syncedWorld } from "../inventory/sync/site.ts";
import { config, SECTIONS } from "../telemetry/specs.ts";
import { access, daemonSet, kube, kubeconfig } from "./cluster.ts";

const by = { by: "tester" };
const api = new KubeApi(connectKube(access));
const RBAC = "/apis/rbac.authorization.k8s.io/v1";

/** A stack with one monitor, whose name is also its namespace. */
async function stackWith(name: string, base = createMemoryPorts({ clock: systemClock })) {
  const ports = { ...base, deployment: "test", connect: connectKube };
  await saveCluster(ports, "real", { kubeconfig }, by);
  const build = (sections: object) => renderMonitor({ name, namespace: name, cluster: "real", ...sections });
  const save = (sections: object) => saveMonitor(ports, build(sections).spec, by);
  async function pass() {
    await reconcile(ports);
    const view = viewMonitor(await requireMonitor(ports.store, name), ports.clock.now());
    return { ...view, ...Object.fromEntries(view.conditions.map((condition) => [condition.type, condition])) };
  }
  const live = async () =>
    (await Promise.all(ALL_KINDS.map((kind) => api.list(kind, `app.kubernetes.io/instance=${name}`)))).flat();
  const names = async () => (await live()).map(describeObject).sort();
  return { ports, build, save, pass, live, names, apply: (sections: object) => save(sections).then(pass) };
}

beforeAll(async () => {
  for (const [kind, { apiVersion }] of Object.entries(KINDS).filter(([, info]) => info.addOn)) {
    const [group] = apiVersion.split("/");
    const plural = `${kind.toLowerCase()}s`;
    const schema = { openAPIV3Schema: { type: "object", "x-kubernetes-preserve-unknown-fields": true } };
    const versions = [{ name: "v1", served: true, storage: true, schema }];
    await kube.create("/apis/apiextensions.k8s.io/v1/customresourcedefinitions", {
      metadata: { name: `${plural}.${group}` },
      spec: { group, scope: "Namespaced", names: { kind, plural }, versions },
    });
    await vi.waitFor(
      async () => {
        const fresh = new KubeApi(connectKube(access));
        await fresh.discover();
        expect(await fresh.serves(kind)).toBe(true);
      },
      { timeout: 60_000, interval: 200 },
    );
  }
  await api.discover();
});

describe("the reconciler on a real API server", () => {
  it("has every builder's output accepted, changes nothing twice, and prunes every kind, with the documented rights", async () => {
    const stack = await stackWith("all");
    const role = parse(/```yaml\n(apiVersion: rbac[^`]+)```/.exec(readFileSync("docs/telemetry.md", "utf8"))[1]);
    await kube.create(`${RBAC}/clusterroles`, role);
    await kube.create(`${RBAC}/clusterrolebindings`, {
      metadata: role.metadata,
      roleRef: { apiGroup: "rbac.authorization.k8s.io", kind: "ClusterRole", name: role.metadata.name },
      subjects: [{ kind: "User", name: "admin" }],
    });
    const limited = writeKubeconfig({ ...access, token: undefined, ...inject("clientCertificate") });
    await saveCluster(stack.ports, "real", { kubeconfig: limited }, by);
    await expect.poll(async () => (await stack.apply({ dcgm: {} })).workloads).toHaveLength(1);

    const specs = async () =>
      (await stack.live()).map(({ metadata, spec }) => [metadata.uid, metadata.generation, spec]);
    for (const sections of Object.values(SECTIONS)) {
      const { Degraded } = await stack.apply(sections);
      expect(["AsExpected", "NoMatchingNodes"], Degraded.message).toContain(Degraded.reason);
      expect(await stack.names()).toEqual(stack.build(sections).objects.map(describeObject).sort());
      const before = await specs();
      await stack.pass();
      expect(await specs()).toEqual(before);
    }
    await kube.create("/api/v1/namespaces/all/pods?dryRun=All", {
      metadata: { name: "job" },
      spec: { ...stack.build(SECTIONS.sidecar).sidecar.spec, serviceAccountName: "all-dcgm" },
    });

    await deleteMonitor(stack.ports, "all", by);
    await reconcile(stack.ports);
    expect(await stack.names()).toEqual([]);
    expect(await stack.ports.store.get(monitorKey("all"))).toBeUndefined();
  });

  it("repairs drift and keeps others' fields, unless the monitor is unmanaged", async () => {
    const stack = await stackWith("drift");
    const [exporter, settings] = [daemonSet("drift", "drift-dcgm"), "/api/v1/namespaces/drift/configmaps/drift-dcgm"];
    await stack.apply({ dcgm: {} });
    const { data } = await kube.get(settings);
    const edit = {
      metadata: { labels: { team: "a", "app.kubernetes.io/instance": null } },
      data: { "dcp-metrics-included.csv": "" },
    };
    await kube.patch(settings, edit);
    await kube.delete(exporter);
    await stack.pass();
    expect(await kube.get(settings)).toMatchObject({ data, metadata: { labels: { team: "a" } } });
    expect(await kube.get(exporter)).toBeDefined();

    await kube.delete(exporter);
    expect((await stack.apply({ neuron: {}, managementState: "unmanaged" })).state).toBe("unmanaged");
    await deleteMonitor(stack.ports, "drift", by);
    await reconcile(stack.ports);
    expect(await stack.names()).toEqual(
      ["ConfigMap", "Service", "ServiceAccount"].map((kind) => `${kind} drift/drift-dcgm`),
    );
  });

  it("recreates on an immutable change, but not for a replacement that would be refused", async () => {
    const stack = await stackWith("fixed");
    const path = "/apis/apps/v1/namespaces/fixed/statefulsets/fixed-agent";
    await stack.apply({ agent: { config, mode: "statefulset" } });
    const { uid } = (await kube.get(path)).metadata;

    const faulty = { agent: { ...SECTIONS.statefulset.agent, tolerations: [{ operator: "Sometimes" }] } };
    expect((await stack.apply(faulty)).Degraded.reason).toBe("ApplyFailed");
    expect((await kube.get(path)).metadata.uid).toBe(uid);

    expect((await stack.apply(SECTIONS.statefulset)).Degraded).toMatchObject({ status: "False", message: "" });
    expect((await kube.get(path)).metadata.uid).not.toBe(uid);
  });

  it("has a misspelt field refused, and not dropped", async () => {
    const stack = await stackWith("typo");
    const { Degraded } = await stack.apply({
      agent: { config, tolerations: [{ operator: "Exists", efect: "NoSchedule" }] },
    });
    expect(Degraded).toMatchObject({ reason: "ApplyFailed", message: expect.stringContaining("efect") });
  });

  it("lists an add-on's objects past the first page", async () => {
    const labels = { test: "pages" };
    for (let index = 0; index < 201; index++) {
      const metadata = { name: `page-${index}`, namespace: "default", labels };
      await api.apply({ apiVersion: KINDS.PodMonitor.apiVersion, kind: "PodMonitor", metadata }, "test");
    }
    expect(await api.list("PodMonitor", "test=pages")).toHaveLength(201);
  });

  it("neither overwrites nor prunes what it does not own", async () => {
    const stack = await stackWith("own");
    const maps = "/api/v1/namespaces/own/configmaps";
    await stack.apply({ dcgm: {} });
    const { labels } = (await kube.get(`${maps}/own-dcgm`)).metadata;
    await kube.create(maps, { metadata: { name: "backup", labels } });
    await kube.create(maps, { metadata: { name: "own-neuron" }, data: { mine: "yes" } });

    expect((await stack.apply({ neuron: {} })).Degraded.message).toMatch(/own-neuron: exists, and belongs to/);
    expect(await kube.get(daemonSet("own", "own-neuron"))).toBeUndefined();
    expect(await kube.get(daemonSet("own", "own-dcgm"))).toBeDefined();

    const before = await stack.names();
    const other = await stackWith("own");
    other.ports.deployment = "another stack";
    expect((await other.apply({ dcgm: {} })).Degraded.reason).toBe("ApplyFailed");
    await deleteMonitor(other.ports, "own", by);
    await reconcile(other.ports);
    expect(await stack.names()).toEqual(before);

    await deleteMonitor(stack.ports, "own", by);
    await reconcile(stack.ports);
    expect(await stack.names()).toEqual(["ConfigMap own/backup"]);
    expect((await kube.get(`${maps}/own-neuron`)).data).toEqual({ mine: "yes" });
  });

  it("deletes nothing while a list, the kubeconfig or the record cannot be read, and serves other clusters", async () => {
    const stack = await stackWith("blind");
    const { ports } = stack;
    await saveCluster(ports, "locked", { kubeconfig: writeKubeconfig({ ...access, token: "wrong" }) }, by);
    await saveMonitor(ports, renderMonitor({ name: "a", cluster: "locked", dcgm: {} }).spec, by);
    await stack.apply({ dcgm: {} });
    const { conditions } = await requireMonitor(ports.store, "a");
    expect(conditionOf(conditions, "Degraded").reason).toBe("CredentialsRefused");
    const before = await stack.names();
    expect(before).toHaveLength(4);

    ports.connect = (to) => {
      const real = connectKube(to);
      const fail = () => Promise.reject(new KubeError("etcd is away", 500));
      return { ...real, send: (request) => (request.getUrl().includes("/ingresses?") ? fail() : real.send(request)) };
    };
    expect((await stack.apply({ neuron: {} })).Degraded.reason).toBe("ClusterUnreadable");
    ports.connect = connectKube;
    await ports.secrets.delete("clusters/real");
    expect((await stack.pass()).Degraded.reason).toBe("KubeconfigUnreadable");
    await ports.secrets.put("clusters/real", kubeconfig);
    await monitors.update(ports.store, monitorKey("blind"), (monitor) => ({ ...monitor, spec: {} }));
    expect((await stack.pass()).Degraded.reason).toBe("InvalidSpec");
    const item = await ports.store.get(monitorKey("blind"));
    await ports.store.put({ ...item, value: "damaged" }, item.revision);
    await reconcile(ports);
    expect(await stack.names()).toEqual(before);
  });

  it("labels nodes from the inventory, puts exporters only on GPU nodes, and follows their rollout", async () => {
    const world = await syncedWorld();
    const stack = await stackWith("place", world.ports);
    const trays = (await listComponents(world.ports.store, "r001")).filter(({ type }) => type === "compute");
    const nodes = [
      { name: `${trays[0].name.toLowerCase()}.site.example` },
      { name: `workers-${trays[1].id.replaceAll(":", "")}` },
      { name: "by-serial", annotations: { "rackwright.io/host": trays[2].serial } },
      { name: "no-gpu" },
    ];
    for (const metadata of nodes) {
      await kube.create("/api/v1/nodes", { metadata: { ...metadata, labels: { "kubernetes.io/os": "linux" } } });
    }
    const labelsOf = async ({ name }) => (await kube.get(`/api/v1/nodes/${name}`)).metadata.labels;
    const pods = async () => (await kube.get("/api/v1/namespaces/place/pods")).items;
    const nodeOf = ({ spec }) =>
      spec.affinity.nodeAffinity.requiredDuringSchedulingIgnoredDuringExecution.nodeSelectorTerms[0].matchFields[0]
        .values[0];

    expect((await stack.apply({ dcgm: {}, neuron: {} })).Located.status).toBe("True");
    for (const [index, { slot }] of trays.entries()) {
      expect(await labelsOf(nodes[index])).toMatchObject({
        "rackwright.io/rack": "r001",
        "rackwright.io/slot": `${slot}`,
      });
    }
    const gpuNodes = nodes.slice(0, 3).map(({ name }) => name);
    await expect.poll(async () => (await pods()).map(nodeOf).sort()).toEqual(gpuNodes.toSorted());
    expect(await stack.pass()).toMatchObject({ state: "progressing", Available: { status: "False" } });

    // What a kubelet would report.
    const first = (await pods()).map(({ metadata }) => metadata.name);
    const status = { phase: "Running", conditions: [{ type: "Ready", status: "True" }] };
    for (const name of first) await kube.patch(`/api/v1/namespaces/place/pods/${name}/status`, { status });
    await expect.poll(async () => (await stack.pass()).state).toBe("ready");

    await stack.apply({ dcgm: { extraFields: [{ name: "DCGM_FI_DEV_SM_CLOCK", type: "gauge" }] } });
    await expect.poll(async () => (await pods()).some(({ metadata }) => !first.includes(metadata.name))).toBe(true);

    await kube.patch("/api/v1/nodes/by-serial", { metadata: { annotations: { "rackwright.io/host": "gone" } } });
    expect((await stack.pass()).Located).toMatchObject({
      status: "False",
      message: expect.stringContaining("by-serial"),
    });
    expect(await labelsOf(nodes[2])).not.toHaveProperty(["rackwright.io/rack"]);
  });
});
