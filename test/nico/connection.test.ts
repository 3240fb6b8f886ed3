import { once } from "node:events";
import { type AddressInfo, createServer, type Socket, connect as tcpConnect } from "node:net";
import { inspect } from "node:util";
import { beforeAll, describe, expect, it, onTestFinished } from "vitest";
import { compute, connectNico, type NicoCredentials, nicoCredentialsFromSecrets, systemClock } from "../../index.ts";
import { type Certificates, createCertificates, NicoSimulator, serveNico } from "../../local/nico/index.ts";
import { ADMIN_SECRET, probeAdmin } from "../../shared/nico/admin-identity.ts";

let certificates: Certificates;
let strangers: Certificates;
beforeAll(async () => {
  [certificates, strangers] = await Promise.all([createCertificates(), createCertificates()]);
});

const flow = (): NicoCredentials => ({ ca: certificates.ca, ...certificates.clients.flow });

async function listen(onSocket: (socket: Socket) => void) {
  const sockets: Socket[] = [];
  const server = createServer((socket) => {
    sockets.push(socket.on("error", () => {}));
    onSocket(socket);
  });
  await once(server.listen(0, "127.0.0.1"), "listening");
  onTestFinished(() => {
    for (const socket of sockets) socket.destroy();
    server.close();
  });
  return { sockets, address: `127.0.0.1:${(server.address() as AddressInfo).port}` };
}

async function start(first = flow(), via = async (address: string) => address) {
  const simulator = new NicoSimulator({ clock: systemClock });
  const server = await serveNico(simulator, certificates);
  const world = { credentials: first as NicoCredentials | Error, loads: 0, now: 0 };
  const nico = connectNico({
    address: await via(server.address),
    clock: { now: () => world.now },
    async credentials() {
      world.loads++;
      if (world.credentials instanceof Error) throw world.credentials;
      return world.credentials;
    },
  });
  onTestFinished(async () => {
    nico.close();
    await server.close();
  });
  const tray = simulator.truth().find(({ type }) => type === "compute");
  const powerOn = () => nico.call("adminPowerControl", { machineId: tray?.nicoId ?? "" });
  return { simulator, nico, world, mac: tray?.mac ?? "", powerOn };
}

describe("the second identity", () => {
  it.each([
    ["admin", "accepted"],
    ["siteAgent", "accepted"],
    ["flow", "refused"],
    [undefined, "absent"],
  ] as const)("with the certificate of %s is %s, and serves only its own calls", async (identity, state) => {
    const simulator = new NicoSimulator({ clock: systemClock });
    const server = await serveNico(simulator, certificates);
    const secret = identity && JSON.stringify({ ca: certificates.ca, ...certificates.clients[identity] });
    const nico = connectNico({
      address: server.address,
      credentials: async () => flow(),
      adminCredentials: nicoCredentialsFromSecrets({ get: async () => secret }, ADMIN_SECRET),
    });
    onTestFinished(async () => {
      nico.close();
      await server.close();
    });

    expect((await probeAdmin(nico)).state).toBe(state);
    expect(await nico.expectedRacks()).toEqual(new Map([["r001", "NVL72"]]));
    expect(simulator.calls().at(-1)?.identity).toBe("flow");
  });
});

describe("over mutual TLS", () => {
  it("powers a tray off with no AWS, loading the certificate once and only when needed", async () => {
    const { simulator, nico, world, mac } = await start();
    expect(world.loads).toBe(0);

    const results = await compute.factory(0)({ nico }).powerControl([mac], "power_off");

    expect(results).toMatchObject([{ outcome: "done" }]);
    expect(simulator.truth().find((each) => each.mac === mac)?.power).toBe("off");
    expect(world.loads).toBe(1);
  });

  it.each([
    ["the wrong identity", async () => certificates.clients.siteAgent, "nico_denied"],
    [
      "an expired certificate",
      () => certificates.issueClient("flow", { notAfter: new Date(Date.now() - 60_000) }),
      "certificate_refused",
    ],
    ["another authority's certificate", async () => strangers.clients.flow, "certificate_refused"],
    ["the wrong CA", async () => ({ ca: strangers.ca }), "certificate_refused"],
    ["a key that does not fit", async () => ({ key: strangers.clients.flow.key }), "certificate_refused"],
  ])("names %s, and takes a new certificate at the next call", async (_, wrong, code) => {
    const { nico, world } = await start({ ...flow(), ...(await wrong()) });

    await expect(nico.interfaces()).rejects.toMatchObject({ code });
    world.credentials = flow();

    expect(await nico.interfaces()).not.toEqual([]);
  });

  it("picks up a rotated certificate after five minutes, and outlives an outage of the secret store", async () => {
    const { simulator, nico, world } = await start();
    const identityAt = async (now: number) => {
      world.now = now;
      await nico.machineIds();
      return simulator.calls().at(-1)?.identity;
    };
    await identityAt(0);
    world.credentials = { ...flow(), ...certificates.clients.admin };

    expect(await identityAt(299_000)).toBe("flow");
    expect(await identityAt(301_000)).toBe("admin");
    world.credentials = new Error("throttled");
    expect(await identityAt(700_000)).toBe("admin");
  });

  it("tells a command that never left from one whose reply was lost", async () => {
    const { simulator, mac, powerOn } = await start();
    simulator.setFault({ fault: "nico_down" });
    await expect(powerOn()).rejects.toMatchObject({ errorClass: "passing", code: "nico_unreachable" });

    simulator.setFault({ fault: "nico_down", active: false });
    simulator.setFault({ fault: "reply_lost", mac });
    await expect(powerOn()).rejects.toMatchObject({ errorClass: "unknown", code: "nico_unreachable" });
    expect(simulator.calls()).toHaveLength(1);
  });

  it("does not write to a connection that died while the process was frozen", async () => {
    let relayed: Socket[] = [];
    const { world, powerOn } = await start(flow(), async (address) => {
      const relay = await listen((socket) => {
        const upstream = tcpConnect(Number(address.split(":")[1]), "127.0.0.1").on("error", () => {});
        socket.pipe(upstream).pipe(socket);
      });
      relayed = relay.sockets;
      return relay.address;
    });
    await powerOn();
    await powerOn();
    expect(relayed).toHaveLength(1);

    relayed[0]?.unpipe().pause();
    world.now += 60_000;
    await powerOn();

    expect(relayed).toHaveLength(2);
  });

  it("knows that nothing was sent when the handshake never ends", async () => {
    const { address } = await listen(() => {});
    const nico = connectNico({ address, credentials: async () => flow(), timeouts: { nicoCall: 200, freshRead: 200 } });

    await expect(nico.call("adminPowerControl", {})).rejects.toMatchObject({
      errorClass: "passing",
      code: "nico_unreachable",
    });
  });

  it.each(["", "http://nico:1079", "nico:port", "nico:99999"])("refuses the address %j", (address) => {
    expect(() => connectNico({ address, credentials: async () => flow() })).toThrow("host:port");
  });
});

describe("the certificate's secret", () => {
  const load = (text?: string) => nicoCredentialsFromSecrets({ get: async () => text })();

  it("is read as an editor saves it", async () => {
    expect(await load(`\uFEFF${JSON.stringify(flow(), null, 2)}\r\n`)).toEqual(flow());
  });

  it.each([
    [undefined, "does not exist"],
    ["swordfish", "is not JSON"],
    ['{"key": "swordfish"}', "key: expected PEM text"],
  ])("says what is wrong with %j, without quoting it", async (text, cause) => {
    const error = await load(text).catch((thrown) => thrown);

    expect(error.message).toContain("nico/flow");
    expect(error.message).toContain(cause);
    expect(inspect(error)).not.toContain("swordfish");
  });
});
