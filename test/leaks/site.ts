import { runEmergencyCommand, takeLeakEvent, watchPass } from "../../shared/leaks/index.ts";
import type { SitePorts } from "../../shared/managers/site-ports.ts";
import { toTimestamp } from "../../shared/platform/clock.ts";
import { MINUTE, World, type WorldOptions } from "../simulation/world.ts";

/** A world with the leak functions around it. Time moves with the watch running, unless a test says otherwise. */
export async function leakSite(options: WorldOptions = {}) {
  const world = await World.create({ rackShape: { compute: 4, nvswitch: 2, powershelf: 2 }, ...options });
  const { clock, memory, simulator } = world;
  const thrown: unknown[] = [];
  const worker = { ports: world.ports as SitePorts, paused: false, hop: 20 };
  const work = (body: unknown) => runEmergencyCommand(body, worker.ports).catch((error) => void thrown.push(error));
  memory.emergencyQueue.onMessage = ({ body }) => {
    if (!worker.paused) void clock.sleep(worker.hop).then(() => work(body));
  };

  async function watch(ms: number) {
    for (const end = clock.now() + ms; clock.now() < end; ) {
      void watchPass(world.ports);
      await clock.advance(memory.settings.intervals.leakWatch);
    }
  }
  let events = 0;
  const event = (detail: unknown, at = clock.now()) => {
    return { id: `event-${++events}`, account: "123456789012", source: "bms", time: toTimestamp(at), detail };
  };
  const trays = world.truth({ type: "compute", rack: "r001" }).map(({ mac }) => mac);
  return {
    ...{ world, clock, memory, simulator, thrown, worker, work, watch, event },
    /** Bottom first. */
    trays: trays as [string, string, string, string],
    report: (envelope: unknown) => clock.run(takeLeakEvent(envelope, world.ports)),
    off: () => world.truth({ power: "off" }).map(({ mac }) => mac),
    sends: (mac: string) => world.powerCalls().filter(({ macs }) => macs.includes(mac)).length,
    leaks: () => world.ok("GET", "/v1/leaks"),
    clear: (ref: string) => world.api("DELETE", `/v1/admin/leaks/${ref}?reason=Dried`),
    operations: async () =>
      (await world.ok("GET", "/v1/operations")).items.filter(
        (op: { requestedBy: string }) => op.requestedBy === "leak",
      ),
    async leak(mac: string) {
      world.fault("leak", mac);
      await watch(MINUTE);
    },
  };
}

/** The same ports, with `around` in the way of every call to the table, the queue, the bus and NICo. */
export function intercepted(
  ports: SitePorts,
  around: (name: string, call: () => Promise<unknown>) => Promise<unknown>,
) {
  const wrap = <T extends object>(port: T, label: string): T =>
    new Proxy(port, {
      get(target, name) {
        const member = Reflect.get(target, name);
        if (typeof member !== "function") return member;
        return (...args: unknown[]) => around(`${label}.${String(name)}`, () => member.apply(target, args));
      },
    });
  const { store, bus, emergencyQueue, managers } = ports;
  return {
    ...ports,
    store: wrap(store, "store"),
    bus: wrap(bus, "bus"),
    emergencyQueue: wrap(emergencyQueue, "queue"),
    managers: Object.assign(Object.create(managers), {
      get: (type: Parameters<typeof managers.get>[0]) => wrap(managers.get(type), "nico"),
    }),
  } as SitePorts;
}
