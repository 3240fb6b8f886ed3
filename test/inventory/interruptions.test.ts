import { describe, expect, it } from "vitest";
import { listComponents } from "../../shared/inventory/components/components.ts";
import {
  forgetPasswordsIfRegistered,
  getExpectation,
  markRegistered,
} from "../../shared/inventory/components/credentials.ts";
import { componentSweep } from "../../shared/inventory/components/holds.ts";
import { type ApiSite, createApiSite } from "../api/site.ts";

/** The site's ports, with `before` run ahead of each call to the table or the secrets. */
function intercepted({ ports }: ApiSite, before: (method: string) => unknown) {
  const wrap = <T extends object>(port: T): T =>
    new Proxy(port, {
      get:
        (target, method: string) =>
        async (...args: unknown[]) => {
          await before(method);
          return target[method](...args);
        },
    });
  return { ...ports, store: wrap(ports.store), secrets: wrap(ports.secrets) };
}

const slow = (site: ApiSite) => intercepted(site, () => site.clock.sleep(1 + site.clock.random() * 20));

/** As a process that dies: nothing at all happens after that many writes. */
function dyingAfter(site: ApiSite, writes: number) {
  let left = writes;
  return intercepted(site, (method) => {
    if (left < 0 || ((method === "put" || method === "delete") && --left < 0)) throw new Error("Crashed");
  });
}

/** What is stored, without what depends on when it was written. */
function contents(site: ApiSite) {
  const { items, secrets } = site.snapshot();
  const lasting = items.filter(({ kind }) => kind !== "rack-lease");
  const timeless = JSON.stringify(lasting, (key, value) =>
    /At$|^revision$|^loginVersion$/.test(key) ? undefined : value,
  );
  return {
    items: Object.fromEntries(JSON.parse(timeless).map((item) => [`${item.pk} ${item.sk}`, item])),
    secrets: Object.fromEntries(secrets.map(([name, text]) => [name, JSON.parse(text)])),
  };
}

const trayOf = (manifest, nth = 0) => manifest.components.filter(({ type }) => type === "compute")[nth];

type Request = [method: string, url: string, body?: unknown];

const SCENARIOS: Record<string, (site: ApiSite) => Promise<Request>> = {
  "a first import": async (site) => ["PUT", "/v1/racks/r001", site.manifest()],
  async "an import that replaces, renames and moves within the rack"(site) {
    await site.importAll();
    site.simulator.swapTray(site.macs("compute")[0]);
    const manifest = site.manifest();
    trayOf(manifest, 1).info.name = "renamed";
    trayOf(manifest, 2).position.slot_id = 90;
    trayOf(manifest, 2).bmcs[0].password = "another";
    return ["PUT", "/v1/racks/r001", manifest];
  },
  async "a move between racks, from a file without passwords"(site) {
    await site.importAll();
    const manifest = await site.get("/v1/racks/r002/manifest");
    manifest.components.push({ ...trayOf(await site.get("/v1/racks/r001/manifest")), position: { slot_id: 90 } });
    return ["PUT", "/v1/racks/r002?takeFrom=r001", manifest];
  },
  async "a deletion"(site) {
    await site.importAll();
    return ["DELETE", "/v1/racks/r001"];
  },
};

describe.each(Object.entries(SCENARIOS))("%s", (_, arrange) => {
  it.each([
    ["", false],
    [" after the sweeper has been by", true],
  ])("is finished by sending it again%s, whichever write it died at", async (_, swept) => {
    const clean = createApiSite({ racks: 2 });
    await clean.call(...(await arrange(clean)));

    let writes = 0;
    for (; ; writes++) {
      const site = createApiSite({ racks: 2 });
      const [method, url, body] = await arrange(site);
      if ((await site.call(method, url, body, dyingAfter(site, writes))).status < 300) break;
      await site.clock.advance(60_000);
      if (swept) expect((await site.sweep()).failed).toBe(0);

      await site.call(method, url, body);
      // An event that was stored and not yet cleared is always the sweeper's to finish.
      for (const item of site.ports.store.items.filter(({ kind }) => kind === componentSweep.kind)) {
        await site.clock.run(componentSweep.resume(item, site.ports));
      }

      expect(contents(site), `after ${writes} writes`).toEqual(contents(clean));
    }
    expect(writes).toBeGreaterThan(10);
  });
});

describe("imports at the same time", () => {
  it("give a MAC to exactly one rack, and the other stores nothing", async () => {
    const site = createApiSite();
    const { components } = site.manifest();
    const winners = new Set<string>();
    for (let round = 0; round < 30; round++) {
      const put = (rack: string, listed: unknown) =>
        site.send("PUT", `/v1/racks/${rack}`, { components: listed }, slow(site));

      const replies = await site.clock.run(Promise.all([put("a", components), put("b", components.toReversed())]));

      expect(replies.map(({ status }) => status).sort()).toEqual([200, 409]);
      const winner = replies[0].status === 200 ? "a" : "b";
      winners.add(winner);
      await site.call("DELETE", `/v1/racks/${winner}`);
      expect(site.snapshot()).toEqual({ items: [], secrets: [] });
    }
    expect(winners.size).toBe(2);
  });

  it("of one rack take turns, so that the rack is one of the manifests and no mix", async () => {
    const site = createApiSite({ racks: 2 });
    const lists = ["r001", "r002"].map((rack) => site.manifest(rack).components);

    const puts = lists.map((components) => site.send("PUT", "/v1/racks/a", { components }, slow(site)));
    const replies = await site.clock.run(Promise.all(puts));

    expect(replies.map(({ status }) => status)).toEqual([200, 200]);
    const stored = (await listComponents(site.ports.store, "a")).map(({ id }) => id);
    expect(lists.map((list) => list.map(({ bmcs }) => bmcs[0].mac))).toContainEqual(stored);
  });
});

describe("a rack's passwords", () => {
  async function registered(count = Number.POSITIVE_INFINITY) {
    const site = createApiSite();
    await site.importAll();
    const components = await listComponents(site.ports.store, "r001");
    for (const component of components.slice(0, count)) await markRegistered(site.ports, component);
    const forget = (ports = site.ports) => forgetPasswordsIfRegistered(ports, "r001");
    return { site, components, forget };
  }

  it("stay until NICo has them all, and are not stored again by the same file", async () => {
    const { site, components, forget } = await registered(5);
    await forget();
    expect((await getExpectation(site.ports, components[0])).bmcPassword).toBe(
      site.manifest().components[0].bmcs[0].password,
    );

    await markRegistered(site.ports, components[5]);
    await forget();
    await forget();
    const { body } = await site.call("PUT", "/v1/racks/r001", site.manifest());

    expect(body).toMatchObject({ outcome: "unchanged", warnings: [{ code: "passwords_not_stored" }] });
    expect(site.snapshot().secrets).toEqual([]);
    expect((await getExpectation(site.ports, components[0])).bmcPassword).toBeUndefined();
  });

  it("are stored again on request, and then outlast a registration that began before", async () => {
    const { site, components, forget } = await registered();
    await forget();

    await site.call("PUT", "/v1/racks/r001?storePasswords=true", site.manifest());
    for (const component of components) await markRegistered(site.ports, component);
    await forget();

    expect(site.snapshot().secrets).toHaveLength(1);
  });

  it("survive a clean-up that runs during the import that brings one", async () => {
    for (let delay = 0; delay < 300; delay += 5) {
      const { site, forget } = await registered();
      const spare = site.simulator.swapTray(site.macs("compute")[0]);
      // The secret's deletion lags, which is when an import could slip in.
      const lagging = intercepted(site, (method) => site.clock.sleep(method === "delete" ? 150 : 5));
      const importing = site.clock
        .sleep(50)
        .then(() => site.send("PUT", "/v1/racks/r001", site.manifest(), slow(site)));

      await site.clock.run(Promise.all([importing, site.clock.sleep(delay).then(() => forget(lagging))]));

      expect(await site.ports.secrets.get("racks/r001"), `${delay} ms`).toContain(spare);
    }
  });

  it("never show in the error about a damaged secret", async () => {
    const { site, components } = await registered();
    await site.ports.secrets.put("racks/r001", "hunter2");

    await expect(getExpectation(site.ports, components[0])).rejects.toThrow(
      /^The secret racks\/r001 is not as an import/,
    );
  });
});
