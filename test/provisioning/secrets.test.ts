import { Code, ConnectError } from "@connectrpc/connect";
import { describe, expect, it, vi } from "vitest";
import { cluster, filesIn, namesOf, Site } from "./site.ts";

const VALUE = "hunter2-f00dfeed";
const resources = cluster(2, { secretEnv: ["KEY"] });
const secrets = { "app/KEY": VALUE };

function expectNoLeak(site: Site, userData: string) {
  const { token } = JSON.parse(filesIn(userData)["/etc/rancher/k3s/config.yaml"] ?? "");
  const { bus, log } = site.world.memory;
  const everything = JSON.stringify([site.written, bus.events, log.lines]);
  const encoded = userData.match(/(?<="content": ")[^"]{16,}/g) ?? [];
  expect(encoded.length).toBeGreaterThan(2);
  for (const secret of [VALUE, token, "#cloud-config", ...encoded]) expect(everything).not.toContain(secret);
}

describe("tokens and secret variables", () => {
  it("reach the host, and no item, reply, preview, event or log", async () => {
    const site = await Site.open();
    await site.preview(resources, { secrets });
    const allowWipe = namesOf(await site.apply(resources, { secrets }));
    const userData = site.truth().instances[1]?.userData ?? "";
    expect(filesIn(userData)["/etc/rackwright/secrets"]).toBe(`KEY='${VALUE}'\n`);

    const renewed = { secrets: { "app/KEY": `${VALUE}-2` } };
    expect((await site.preview(resources, renewed)).changes[2].effects).toContain("Takes a new value of KEY");
    expect((await site.put(resources, renewed)).status).toBe(409);
    await site.apply(resources, { ...renewed, allowWipe });
    expect(site.secretNames()).toHaveLength(3);
    await site.destroy();
    expectNoLeak(site, userData);
  });

  it("are cut from an error in which NICo quotes the row", async () => {
    const site = await Site.open();
    const { service } = site.world.simulator;
    const start = service.start.bind(service);
    let userData = "";
    vi.spyOn(service, "start").mockImplementation((method, request, identity) => {
      if (method.name !== "AllocateInstance") return start(method, request, identity);
      userData = (request as { config: { os: { userData: string } } }).config.os.userData;
      throw new ConnectError(`violates check constraint. Failing row contains (${userData})`, Code.Internal);
    });
    expect((await site.apply(resources, { secrets })).error?.message).toMatch(/Failing row contains \(\[redacted]$/);
    expectNoLeak(site, userData);
  });

  it("keep their value when it is left out or given again, and must have one at first", async () => {
    const site = await Site.open();
    expect((await site.put(resources)).body.detail).toBe("secrets: no value is given or stored for app/KEY");
    await site.apply(resources, { secrets });
    expect((await site.put(resources)).body.changed).toBe(false);
    expect((await site.put(resources, { secrets })).body.changed).toBe(false);
    await site.apply({ ...resources, gpus: cluster(3).gpus });
    expect(filesIn(site.truth().instances[2]?.userData)["/etc/rackwright/secrets"]).toContain(VALUE);
  });

  it("are not made up again for a worker when the cluster's token has been deleted", async () => {
    const site = await Site.open();
    const set = await site.apply(cluster(1));
    await site.world.memory.secrets.delete(set.resources.app?.outputs.tokenSecret ?? "");
    expect((await site.apply(cluster(2))).error?.code).toBe("secret_missing");
    expect(site.truth().instances).toHaveLength(1);
  });
});
