// Provisioning on the simulated world. Each request and each worker is a process of its own, which a test can kill.
import { expect } from "vitest";
import { OS_IMAGE_ID } from "../../local/nico/index.ts";
import { resourceRoutes } from "../../shared/api/resources.ts";
import { serveRoutes } from "../../shared/api/serve.ts";
import { syncInventory } from "../../shared/inventory/sync/sync.ts";
import type { SitePorts } from "../../shared/managers/site-ports.ts";
import { createNicoClient } from "../../shared/nico/client.ts";
import { Forge, type Instance, type InstanceConfig } from "../../shared/nico/wire-forge.ts";
import { driveSet, sweepProvisioning } from "../../shared/provisioning/run/drive.ts";
import { isBusy, type SetView, STATE_CHANGED } from "../../shared/provisioning/views.ts";
import { CALLER, HOUR, MINUTE, World, type WorldOptions } from "../simulation/world.ts";

// biome-ignore lint/suspicious/noExplicitAny: a test checks a reply's shape by its assertions
export type Json = any;

export const scheduler = (count: number, more: object = {}) => ({ type: "Scheduler", count, ...more });
export const network = (prefix = "172.20.0.0/24") => ({
  type: "Network",
  tenant: "acme",
  segments: { main: { prefix } },
});
const workload = { hosts: "gpus", segment: "net/main", os: { image: OS_IMAGE_ID } };
export const deployment = (more: object = {}) => ({ type: "Deployment", ...workload, ...more });
export const kubernetes = (more: object = {}) => ({
  type: "Kubernetes",
  ...workload,
  version: "v1.33.4+k3s1",
  ...more,
});
export const cluster = (count: number, more: object = {}) => ({
  gpus: scheduler(count),
  net: network(),
  app: kubernetes(more),
});

/** The files that cloud-init would write, by path. */
export function filesIn(userData = ""): Record<string, string> {
  const { write_files } = JSON.parse(userData.replace("#cloud-config\n", ""));
  return Object.fromEntries(
    write_files.map(({ path, content }: Json) => [path, Buffer.from(content, "base64").toString()]),
  );
}

export class Site {
  /** Asked before and after every call to the table, the bus, Secrets Manager and NICo. True kills the caller. */
  kills: (call: string, moment: "before" | "after") => boolean = () => false;
  /** How long each such call takes to start, so that processes interleave. */
  latency = () => 0;
  /** Every item that was ever written, and every reply of the API. */
  readonly written: unknown[] = [];
  readonly agent;

  private constructor(readonly world: World) {
    this.agent = createNicoClient({ transport: world.simulator.transport("siteAgent") });
  }

  static async open(options: WorldOptions = {}) {
    const world = await World.create({ rackShape: { compute: 6, nvswitch: 1, powershelf: 1 }, ...options });
    const site = new Site(world);
    await site.sync();
    return site;
  }

  sync = () => this.world.clock.run(syncInventory(this.world.ports));
  truth = () => this.world.simulator.tenantTruth();
  changesInNico = () =>
    this.world.simulator.calls().filter(({ rpc }) => /^(Create|Delete|Allocate|Release|UpdateInstance)/.test(rpc));
  reservations = async (): Promise<Json[]> =>
    (await this.world.memory.store.query("RESERVATIONS")).items.map(({ value }) => value);
  secretNames = () => [...this.world.memory.secrets.values.keys()].filter((name) => name.startsWith("provisioning/"));

  /** The first instance, as another client of NICo reads it. */
  async instance() {
    const instanceIds = [{ value: this.truth().instances[0]?.id }];
    const { instances } = await this.world.clock.run(this.agent.send(Forge.method.findInstancesByIds, { instanceIds }));
    return instances[0] as Instance;
  }

  /** Does not drive the clock. */
  reconfigure = ({ id, config, metadata }: Pick<Instance, "id" | "config" | "metadata">) =>
    this.agent.send(Forge.method.updateInstanceConfig, { instanceId: id, config, metadata });

  async edit(change: (config: InstanceConfig) => unknown) {
    const instance = await this.instance();
    change(instance.config as InstanceConfig);
    await this.world.clock.run(this.reconfigure(instance));
  }

  async foreignPartition() {
    const config = { tenantOrganizationId: "acme", metadata: { name: "theirs" } };
    const made = await this.world.clock.run(this.agent.send(Forge.method.createNVLinkLogicalPartition, { config }));
    return made.id?.value ?? "";
  }

  /** Resolves to undefined if the process is killed, after which none of its calls happens or returns. */
  process<T>(main: (ports: SitePorts) => Promise<T>): Promise<T | undefined> {
    const { ports, simulator, clock } = this.world;
    return new Promise((resolve, reject) => {
      let dead = false;
      const survive = async (call: string, moment: "before" | "after") => {
        dead ||= this.kills(call, moment);
        if (!dead) return;
        resolve(undefined);
        await new Promise(() => {});
      };
      const mortal = (label: string, port: Json) =>
        new Proxy(port, {
          get:
            (_, method: string) =>
            async (...args: Json[]) => {
              const call = `${label}.${label === "nico" ? args[0].name : method}`;
              await clock.sleep(this.latency());
              await survive(call, "before");
              if (call === "store.put") this.written.push(args[0]);
              const answer = port[method](...args);
              await answer.catch(() => {});
              await survive(call, "after");
              if (call === "bus.publish") this.wake(args[0]);
              return answer;
            },
        });
      const nico = createNicoClient({
        transport: mortal("nico", simulator.transport("siteAgent")),
        timeouts: ports.settings.timeouts,
      });
      const own = {
        store: mortal("store", ports.store),
        secrets: mortal("secrets", ports.secrets),
        bus: mortal("bus", ports.bus),
      };
      main({ ...ports, ...own, nico }).then(resolve, reject);
    });
  }

  private background(main: (ports: SitePorts) => Promise<unknown>) {
    this.process(main).catch((error) => this.world.errors.push(error));
  }

  /** The stack's rule. */
  private wake(events: Json[]) {
    for (const { detailType, detail } of events) {
      if (detailType === STATE_CHANGED && isBusy(detail)) this.background((ports) => driveSet(ports, detail.name));
    }
  }

  /** Does not drive the clock. A killed request has status 0. */
  async request(method: string, name?: string, body?: object, query?: object): Promise<{ status: number; body: Json }> {
    const event = {
      routeKey: `${method} /v1/resources${name ? "/{set}" : ""}`,
      pathParameters: { set: name },
      queryStringParameters: { ...query },
      body: JSON.stringify(body),
      requestContext: { requestId: "request", authorizer: { iam: { userArn: CALLER } } },
    };
    const reply = await this.process((ports) => serveRoutes(resourceRoutes, event, ports));
    this.written.push(reply);
    return { status: reply?.statusCode ?? 0, body: JSON.parse(reply?.body ?? "null") };
  }

  api = (...request: Parameters<Site["request"]>) => this.world.clock.run(this.request(...request));
  put = (resources: object, more: object = {}, name = "lab") => this.api("PUT", name, { resources, ...more });
  preview = async (resources: object, more: object = {}) => (await this.put(resources, { ...more, dryRun: true })).body;
  read = async (name = "lab"): Promise<SetView> => (await this.api("GET", name)).body;

  /** Lets time pass, with the stack's schedule. */
  async pass(ms: number) {
    for (let passed = 0; passed < ms; passed += MINUTE) {
      await this.world.clock.advance(MINUTE);
      this.background(async (ports) => expect(await sweepProvisioning(ports)).toBe(0));
    }
    if (this.world.errors.length > 0) throw this.world.errors[0];
  }

  async settled(name = "lab"): Promise<SetView> {
    const { store } = this.world.memory;
    for (let waited = 0; waited < 4 * HOUR; waited += MINUTE) {
      const item: Json = await store.get({ pk: "RESOURCE-SETS", sk: name });
      if (!isBusy(item.value) && item.value.outbox.length === 0) break;
      await this.pass(MINUTE);
    }
    return (await this.read(name)) ?? this.read(name);
  }

  /** Like any client, it repeats a request that got no answer. */
  private async accepted(...request: Parameters<Site["request"]>) {
    let reply = await this.api(...request);
    while (reply.status === 0) reply = await this.api(...request);
    if (reply.status >= 300) throw new Error(JSON.stringify([reply.body, this.world.memory.log.lines.at(-1)]));
    return this.settled(request[1]);
  }

  apply = (resources: object, more: object = {}, name = "lab") => this.accepted("PUT", name, { resources, ...more });
  destroy = (name = "lab") => this.accepted("DELETE", name);

  async expectNothingLeft() {
    expect(this.truth()).toEqual({ vpcs: [], segments: [], partitions: [], instances: [] });
    expect(this.world.truth({ type: "compute" }).filter(({ nicoState }) => nicoState !== "Ready")).toEqual([]);
    expect(await this.reservations()).toEqual([]);
    expect(this.secretNames()).toEqual([]);
  }
}

export const hostsOf = (set: SetView, resource = "gpus") => set.resources[resource]?.outputs.hosts ?? [];
export const namesOf = (set: SetView, resource = "gpus") => hostsOf(set, resource).map(({ name }) => name);
