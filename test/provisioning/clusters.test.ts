import { spawnSync } from "node:child_process";
import { X509Certificate } from "node:crypto";
import { mkdtempSync, readFileSync, rmSync, statSync } from "node:fs";
import { createServer } from "node:http";
import type { AddressInfo } from "node:net";
import { tmpdir } from "node:os";
import { join } from "node:path";
import { json } from "node:stream/consumers";
import { describe, expect, it, onTestFinished } from "vitest";
import { createCertificates } from "../../local/nico/certificates.ts";
import { resourceRoutes } from "../../shared/api/resources.ts";
import { serveRoutes } from "../../shared/api/serve.ts";
import { CERTIFICATE_DAYS_LEFT, watchCertificate } from "../../shared/provisioning/certificate.ts";
import { renderCloudInit } from "../../shared/provisioning/cloud-init.ts";
import { instanceDigest } from "../../shared/provisioning/digests.ts";
import { setKey, sets } from "../../shared/provisioning/set.ts";
import { kubernetesSchema } from "../../shared/provisioning/spec.ts";
import { readKubeconfig } from "../../shared/telemetry/kube/kubeconfig.ts";
import { apiEvent } from "../api/site.ts";
import { rackwright } from "../cli/run.ts";
import { HOUR } from "../simulation/world.ts";
import { cluster, deployment, filesIn, hostsOf, type Json, kubernetes, Site, scheduler } from "./site.ts";

const TLS = "/var/lib/rancher/k3s/server/tls";

async function kubeconfig(site: Site, body: object = {}): Promise<{ status: number; body: Json }> {
  const event = apiEvent("POST", "/v1/admin/resources/lab/kubeconfig", body);
  const reply = await site.world.clock.run(site.process((ports) => serveRoutes(resourceRoutes, event, ports)));
  return { status: reply?.statusCode ?? 0, body: JSON.parse(reply?.body ?? "null") };
}

describe("ready", () => {
  it("waits for every host of a cluster to say that it is up", async () => {
    const site = await Site.open();
    await site.put(cluster(2), { timeout: "1h" });
    await site.pass(60_000);
    const worker = hostsOf(await site.read())[1];
    site.world.fault("instance_setup_hangs", worker?.id);
    const { state, error } = await site.settled();
    expect([state, error?.code]).toEqual(["failed", "timed_out"]);
    expect(error?.message).toContain(`${worker?.name} (its host has not said that it is up)`);

    site.world.fault("instance_setup_hangs", worker?.id, false);
    expect(await site.apply(cluster(2))).toMatchObject({ state: "ready", warnings: [] });
  });

  it.each([
    [true, []],
    [false, [expect.stringContaining("os.phoneHome is not set")]],
  ])("says whether it knows that a deployment is up (phoneHome: %s)", async (phoneHome, warnings) => {
    const site = await Site.open();
    const app = deployment({ os: { ...deployment().os, phoneHome } });
    expect(await site.apply({ ...cluster(1), app })).toMatchObject({ state: "ready", warnings });
  });

  it.each([
    ["all is well", "", true],
    ["a disk is not mounted", "mountpoint() { return 1; }", false],
    ["the driver finds no GPU", "alias nvidia-smi=false", false],
    ["the node is not Ready", "k3s() { echo False; }", false],
  ])("is reported by a host's own script, or not, when %s", (_, fault, calls) => {
    const spec = kubernetesSchema.parse(kubernetes({ nvidiaDriver: 580, mounts: [{ device: "/dev/a", path: "/a" }] }));
    const boot = { hostname: "app-1", rack: "r001", secretEnv: {}, cluster: { token: "t" }, callsHome: true };
    const text = renderCloudInit(spec, boot);
    const files = filesIn(text);
    const scripts = JSON.parse(text.replace("#cloud-config", "")).runcmd.map(([, path]: string[]) => path);
    expect(scripts).toEqual(["driver", "start", "ready"].map((name) => `/etc/rackwright/${name}.sh`));
    for (const path of scripts) expect(spawnSync("sh", ["-n"], { input: files[path] }).status).toBe(0);

    // Every program is a stand-in, so nothing is called.
    const standIns = ["mountpoint() { :; }", "alias nvidia-smi=true", "k3s() { echo True; }", "seq() { echo 1; }"];
    const input = [...standIns, "sleep() { exit 9; }", "curl() { echo called; }", fault, files[scripts[2]]].join("\n");
    const { stdout } = spawnSync("/bin/sh", { input, encoding: "utf8", env: { PATH: "" } });
    expect(stdout.includes("called")).toBe(calls);
  });
});

describe("a kubeconfig", () => {
  it("is signed by the authorities that only the server was given, and is kept nowhere", async () => {
    const site = await Site.open();
    const set = await site.apply(cluster(2));
    const { body } = await kubeconfig(site, { validFor: "2h" });
    const { server, ca, cert = "", key = "", expiresAt = 0 } = readKubeconfig(body.kubeconfig);

    const [onServer = {}, onWorker = {}] = site.truth().instances.map(({ userData }) => filesIn(userData));
    const [client, authority] = [
      new X509Certificate(cert),
      new X509Certificate(onServer[`${TLS}/client-ca.crt`] ?? ""),
    ];
    expect(server).toBe(set.resources.app?.outputs.endpoint);
    expect(ca?.trim()).toBe(onServer[`${TLS}/server-ca.crt`]?.trim());
    expect([authority.ca, client.checkIssued(authority), client.verify(authority.publicKey)]).toEqual([
      true,
      true,
      true,
    ]);
    expect([client.ca, client.subject]).toEqual([false, expect.stringMatching(/^O=system:masters\nCN=/)]);
    expect((expiresAt - site.world.clock.now()) / HOUR).toBeCloseTo(2);
    expect(Object.keys(onWorker).join()).not.toContain(TLS);

    const { bus, log } = site.world.memory;
    const elsewhere = JSON.stringify([site.written, bus.events, log.lines]);
    for (const secret of ["PRIVATE KEY", Buffer.from(key).toString("base64")]) expect(elsewhere).not.toContain(secret);
    await site.destroy();
    await site.expectNothingLeft();
  });

  it("is printed by the CLI, or written to a new and private file", async () => {
    const site = await Site.open();
    await site.apply(cluster(1));
    const server = createServer(async (request, response) => {
      const { status, body } = await kubeconfig(site, (await json(request)) as object);
      response.writeHead(status, { "content-type": "application/json" }).end(JSON.stringify(body));
    });
    await new Promise<void>((resolve) => server.listen(0, "127.0.0.1", resolve));
    const folder = mkdtempSync(join(tmpdir(), "rackwright-kubeconfig-"));
    onTestFinished(() => {
      server.close();
      rmSync(folder, { recursive: true });
    });
    const api = `http://127.0.0.1:${(server.address() as AddressInfo).port}`;
    const run = (flags: string) => rackwright(`resources kubeconfig lab ${flags}`, { api });

    expect(readKubeconfig((await run("--valid-for 1h")).stdout).key).toContain("PRIVATE KEY");
    const file = join(folder, "config");
    const written = await run(`--output ${file} --json`);
    expect(Object.keys(written.json())).toEqual(["cluster", "server", "expiresAt", "output"]);
    expect(statSync(file).mode & 0o777).toBe(0o600);
    expect(readKubeconfig(readFileSync(file, "utf8")).server).toBe(written.json().server);
    expect((await run(`--output ${file}`)).status).toBe(2);
  });

  it("needs one cluster, whose server has an address", async () => {
    const site = await Site.open();
    expect((await kubeconfig(site)).status).toBe(404);
    await site.put({ ...cluster(1), more: scheduler(1), other: kubernetes({ hosts: "more" }) });
    expect((await kubeconfig(site, { cluster: "app" })).body.detail).toMatch(/no address yet/);
    await site.settled();
    expect((await kubeconfig(site)).body.detail).toMatch(/several: app, other/);
    expect((await kubeconfig(site, { cluster: "gpus" })).status).toBe(404);
    expect((await kubeconfig(site, { cluster: "other" })).body.cluster).toBe("other");
  });
});

describe("a cluster from a release whose hosts did not call home", () => {
  it("has the same digest", () => {
    expect(instanceDigest({} as Json, "app", kubernetesSchema.parse(kubernetes()))).toBe("6cf0ee0b6e0f8b2d8f385b4c");
  });

  it("is updated and grown without a wipe, or a wait for a call that will not come", async () => {
    const site = await Site.open();
    await site.apply(cluster(1));
    const older = (set: Json) => ({
      ...set,
      instances: set.instances.map(({ callsHome: _, hasAuthorities: __, ...instance }: Json) => instance),
    });
    await sets.update(site.world.memory.store, setKey("lab"), older);
    await site.edit(({ os }) => Object.assign(os ?? {}, { phoneHomeEnabled: false }));
    const { id } = await site.instance();

    const set = await site.apply(cluster(2, { labels: { team: "a" } }));
    expect(set).toMatchObject({ state: "ready", warnings: [expect.stringMatching(/1 of the hosts.*earlier release/)] });
    expect(await site.instance()).toMatchObject({ id, config: { os: { phoneHomeEnabled: false } } });
    expect(await kubeconfig(site)).toMatchObject({
      status: 409,
      body: { detail: expect.stringContaining("k3s.yaml") },
    });
  });
});

describe("the SiteAgent certificate", () => {
  it("has its days counted, none while it is missing, and is warned of on a set", async () => {
    const site = await Site.open();
    const { secrets, log } = site.world.memory;
    await site.apply(cluster(1));
    await watchCertificate(site.world.ports);
    const now = site.world.clock.now();
    const { ca, clients } = await createCertificates({ notBefore: new Date(now), notAfter: new Date(now + 72 * HOUR) });
    await secrets.put("nico/site-agent", JSON.stringify({ ca, ...clients.siteAgent }));
    await watchCertificate(site.world.ports);

    const days = log.metrics.filter(({ name }) => name === CERTIFICATE_DAYS_LEFT).map(({ value }) => Math.round(value));
    expect(days).toEqual([0, 3]);
    expect((await site.read()).warnings).toEqual([expect.stringContaining("certificate for NICo expires at")]);
  });
});
