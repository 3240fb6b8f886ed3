import { create } from "@bufbuild/protobuf";
import { describe, expect, it, vi } from "vitest";
import {
  CachedResourceFetcher,
  componentStatusUpdatedSchema,
  componentUpdatedSchema,
  getResourceRecord,
  listResourceRecords,
  RecordingNotifier,
} from "../../../library/node-records.ts";
import { getComponent, listComponents } from "../../../shared/inventory/components/components.ts";
import { refreshNodeRecords, storedNodeRecords } from "../../../shared/inventory/components/refresh-node-records.ts";
import { coveredByLeak, latchKey, rackLatches } from "../../../shared/inventory/latches/latches.ts";
import { hardwareOf } from "../../../shared/inventory/node-records/hardware.ts";
import { toMachine } from "../../../shared/nico/records.ts";
import { forge } from "../../../shared/nico/wire.ts";
import { leakSite } from "../../leaks/site.ts";
import { MINUTE, type World } from "../../simulation/world.ts";
import { nextSync, sync, syncedWorld, view } from "../sync/site.ts";

const GB200 = { cpu: 144, memoryMiB: 983_040, gpu: 4 };
const NOTHING = { cpu: 0, memoryMiB: 0, gpu: 0 };

const recordOf = (world: World, mac: string) => getResourceRecord(world.ports.store, "r001", mac);
const conditionOf = async (world: World, mac: string, type: string) =>
  (await recordOf(world, mac)).status.conditions.find((condition) => condition.type === type);
const hold = (world: World, mac: string, reason = "RMA") => world.ok("PUT", `/v1/components/${mac}/hold`, { reason });

/** The two kinds of event that `work` publishes. */
async function eventsOf(world: World, work: () => Promise<unknown>) {
  world.memory.bus.events.length = 0;
  await work();
  return {
    spec: world.events("Component Updated").map((detail) => componentUpdatedSchema.parse(detail)),
    status: world.events("Component Status Updated").map((detail) => componentStatusUpdatedSchema.parse(detail)),
  };
}

describe("a host's node record", () => {
  it("has what a scheduler picks by", async () => {
    const world = await syncedWorld({ manifest: () => ({ labels: { row: "a" }, location: { room: "hall-2" } }) });

    const records = await listResourceRecords(world.ports.store, "r001");

    expect(records.map(({ id }) => id)).toEqual(world.truth({ type: "compute" }).map(({ mac }) => mac));
    const [{ id, spec, status }] = records;
    expect(spec).toMatchObject({ labels: { row: "a" }, properties: { rack: "r001", room: "hall-2" }, taints: [] });
    expect(status).toMatchObject({
      capacity: GB200,
      allocatable: GB200,
      cpu: { architecture: "aarch64", sockets: 2 },
      gpus: [{ vendor: "NVIDIA", model: "NVIDIA GB200", count: 4, memoryMiB: 189_471 }],
      tenant: "none",
    });
    expect(status.topology.devices.map(({ moduleId }) => moduleId)).toEqual([1, 2, 3, 4]);
    expect(status.conditions.map((condition) => condition.status)).toEqual(["True", "True", "True", "True"]);
    expect((await view(world, id)).resources).toMatchObject({ spec, status, stale: null });
    expect((await view(world, world.mac("nvswitch"))).resources).toBeNull();
    expect(await recordOf(world, world.mac("nvswitch"))).toBeUndefined();
  });

  it("has nothing to allocate under a tenant or before ingestion, and is tainted by NICo's alerts", async () => {
    const [world, fresh] = [await syncedWorld(), await syncedWorld({ state: "new" })];
    const [taken, ill] = [world.mac("compute", 0), world.mac("compute", 1)];
    world.fault("tenant", taken);
    world.fault("unhealthy_host", ill);

    await nextSync(world);

    expect((await recordOf(world, taken)).status).toMatchObject({
      capacity: GB200,
      allocatable: NOTHING,
      tenant: "assigned",
    });
    expect((await recordOf(world, ill)).spec.taints).toEqual([
      { key: "nico/alert", value: "HeartbeatTimeout", effect: "NoSchedule" },
    ]);
    expect((await recordOf(fresh, fresh.mac("compute"))).status).toMatchObject({ allocatable: NOTHING, nicoId: null });
  });

  it("moves a condition's time only when its status flips", async () => {
    const world = await syncedWorld();
    const mac = world.mac("compute");
    const [ready, on] = [await conditionOf(world, mac, "Ready"), await conditionOf(world, mac, "PoweredOn")];
    world.fault("powered_off_by_hand", mac);
    await nextSync(world);
    const off = await conditionOf(world, mac, "PoweredOn");

    for (const shelf of world.truth({ type: "powershelf" })) world.fault("powered_off_by_hand", shelf.mac);
    await nextSync(world);

    expect(Date.parse(off.lastTransitionTime) - Date.parse(on.lastTransitionTime)).toBeGreaterThanOrEqual(5 * MINUTE);
    expect(await conditionOf(world, mac, "PoweredOn")).toEqual({ ...off, reason: "NoSupply" });
    expect(await conditionOf(world, mac, "Ready")).toEqual(ready);
  });

  it("groups unlike GPUs, whatever their order and unit", () => {
    const gpus = [
      { name: "NVIDIA H100", totalMemory: "80 GB", pciBusId: "02" },
      { name: "Mystery", totalMemory: "[N/A]", pciBusId: "03" },
      { name: "NVIDIA H100", totalMemory: "81920 MiB", pciBusId: "01" },
    ];
    const of = (discoveryInfo: object) => hardwareOf(toMachine(create(forge.MachineSchema, { discoveryInfo })));

    expect(of({ gpus }).gpus).toEqual([
      { vendor: "NVIDIA", model: "NVIDIA H100", count: 2, memoryMiB: 81_920 },
      { vendor: "unknown", model: "Mystery", count: 1 },
    ]);
    expect(of({ gpus: gpus.toReversed() })).toEqual(of({ gpus }));
    expect(of({})).toBeUndefined();
  });
});

describe("a change outside the sync", () => {
  it("shows a hold at once, with one event, which the next sync does not repeat", async () => {
    const world = await syncedWorld();
    const mac = world.mac("compute");
    const taints = [{ key: "rackwright/hold", value: "RMA", effect: "NoSchedule" }];
    await view(world, mac);

    expect(await eventsOf(world, () => hold(world, mac))).toMatchObject({
      spec: [{ component: mac, spec: { taints } }],
      status: [],
    });
    expect((await view(world, mac)).resources.spec.taints).toEqual(taints);
    expect(await eventsOf(world, () => nextSync(world))).toEqual({ spec: [], status: [] });

    const released = await eventsOf(world, () => world.ok("DELETE", `/v1/components/${mac}/hold`));
    expect(released.spec).toMatchObject([{ spec: { taints: [] } }]);
  });

  it("shows a latch as soon as it is stored, and announces it once to each host that it covers", async () => {
    const world = await syncedWorld();
    const components = await listComponents(world.ports.store, "r001");
    const [lowest, origin] = components.filter(({ type }) => type === "compute");
    const latch = { id: "l1", origin, covers: coveredByLeak(components, origin), latchedAt: 0, message: "Wet" };
    await view(world, lowest.id);

    await rackLatches.write(world.ports.store, { rack: "r001", latches: [latch], outbox: [] });

    const taints = [{ key: "rackwright/leak", value: "Wet", effect: "NoExecute" }];
    expect((await listResourceRecords(world.ports.store, "r001")).map(({ spec }) => spec.taints)).toEqual([
      taints,
      taints,
      [],
    ]);
    expect((await view(world, lowest.id)).resources.spec.taints).toEqual(taints);
    const refresh = () => refreshNodeRecords(world.ports, "r001");
    expect((await eventsOf(world, refresh)).spec.map(({ component }) => component)).toEqual([lowest.id, origin.id]);
    expect((await eventsOf(world, refresh)).spec).toEqual([]);

    await world.ports.store.delete(latchKey("r001"));
    expect((await eventsOf(world, () => nextSync(world))).spec.map(({ spec }) => spec.taints)).toEqual([[], []]);
  });

  it("announces a leak's latch and its clearing without waiting for a sync", async () => {
    const { world, trays, leak, clear } = await leakSite();
    const taintsAfter = async (work: () => Promise<unknown>) =>
      (await eventsOf(world, work)).spec.map(({ component, spec }) => [component, spec.taints.map(({ key }) => key)]);
    await sync(world);

    expect(await taintsAfter(() => leak(trays[1]))).toEqual(trays.slice(0, 2).map((id) => [id, ["rackwright/leak"]]));
    world.fault("leak", trays[1], false);
    expect(await taintsAfter(() => clear(trays[1]))).toEqual(trays.slice(0, 2).map((id) => [id, []]));
  });

  it("gives each host a rack's new labels as they are imported", async () => {
    const world = await syncedWorld();
    const manifest = { ...world.simulator.manifest("r001"), labels: { row: "z" } };
    await view(world, world.mac("compute"));

    const { spec } = await eventsOf(world, () => world.ok("PUT", "/v1/racks/r001", manifest));

    expect(spec.map((event) => event.spec.labels.row)).toEqual(["z", "z", "z"]);
    expect((await view(world, world.mac("compute"))).resources.spec.labels).toEqual({ row: "z" });
  });
});

describe("the events", () => {
  it("say what the notifiers hear", async () => {
    const world = await syncedWorld();
    const host = { rack: "r001", id: world.mac("compute") };
    const fetcher = new CachedResourceFetcher({ source: storedNodeRecords(world.ports.store), clock: world.clock });
    const notifier = new RecordingNotifier();
    fetcher.registerNotifier("test", notifier);
    await fetcher.get(host);
    world.memory.bus.events.length = 0;

    for (const fault of ["tenant", "ignores_power", "unhealthy_host", "new_id", "old_firmware", "bmc_down"] as const) {
      world.fault(fault, host.id);
      await nextSync(world);
      await fetcher.get(host);
    }

    const sent = world.memory.bus.events.map(({ detail }) => detail.spec ?? detail.status);
    expect(notifier.changes.map(({ part }) => part)).toEqual([
      "status",
      "spec",
      "status",
      "status",
      "status",
      // NICo bars tenants from a host whose BMC it cannot read, which is a taint.
      "spec",
      "status",
    ]);
    expect(sent).toEqual(notifier.changes.map(({ part, record }) => record[part]));
  });

  it("wait out an outage of the bus in bounded room, and the latest is published", async () => {
    const world = await syncedWorld();
    const mac = world.mac("compute");
    const publish = vi.spyOn(world.ports.bus, "publish").mockRejectedValue(new Error("Down"));
    for (let change = 1; change <= 25; change++) await hold(world, mac, `reason ${change}`);
    publish.mockRestore();

    const { spec } = await eventsOf(world, world.sweep);

    expect(spec).toHaveLength(20);
    expect(spec.at(-1).spec.taints[0].value).toBe("reason 25");
    expect(new Set(spec.map(({ eventId }) => eventId)).size).toBe(20);
    expect((await getComponent(world.ports.store, "r001", mac)).outbox).toEqual([]);
  });
});

describe("node records in the API", () => {
  it("are the last good ones, marked stale, when they cannot be fetched", async () => {
    const world = await syncedWorld();
    const [seen, unseen] = [world.mac("compute", 0), world.mac("compute", 1)];
    const { resources } = await view(world, seen);
    const { store } = world.ports;
    const get = store.get.bind(store);
    vi.spyOn(store, "get").mockImplementation((key) =>
      key.pk === "RACKS" ? Promise.reject(new Error("Throttled")) : get(key),
    );

    await world.clock.advance(MINUTE);

    expect((await view(world, seen)).resources).toEqual({ ...resources, stale: { age: "1m", cause: "Throttled" } });
    expect(await view(world, unseen)).toMatchObject({ resources: null, power: { observed: "on" } });
  });
});
