// The tests share one rack, and run in order.
import { readFileSync } from "node:fs";
import { join } from "node:path";
import { afterAll, beforeAll, expect, it } from "vitest";
import { createCertificates } from "../../local/nico/index.ts";
import { rackwright } from "../cli/run.ts";
import { TestSite, until } from "./harness.ts";

let site: TestSite;
beforeAll(async () => {
  site = await TestSite.start({ settings: { timeouts: { nicoOutage: "10m" } } });
});
afterAll(() => site.close());

const run = (args: string) => rackwright(args, { api: site.local.api });

it("says what is wrong with a site and what to do, from the deployed functions", async () => {
  await site.tick();
  const sound = await run("doctor");
  expect(sound).toMatchObject({ status: 0, stdout: expect.stringContaining("0 failures, 0 warnings") });
  expect((await run("status")).stdout).toMatch(
    /^Nothing is wrong. 1 rack: 1 available, 0 degraded, 0 with work under way.\nNICo was asked for leaks .* is armed.\nSynced: .*\n$/,
  );

  const [{ mac } = { mac: "" }] = await site.truth({ type: "compute" });
  await site.fault("ignores_power", mac);
  const { id } = await site.run({ action: "force_power_off", target: { components: [mac] } });
  const failed = await run("status");
  expect(failed.stdout).toMatch(new RegExp(`OperationFailed in r001\n.*\n +To do: .*ops retry ${id}`));
  expect((await run("status dismiss r001")).status).toBe(2);
  expect((await run("status dismiss r001 --yes")).stdout).toContain(id);
  expect((await run("status --json")).json().problems).toEqual([]);
  expect(await site.problems()).toEqual([]);

  await site.fault("nico_down");
  await site.tick();
  await until(() =>
    site.events("Condition Changed").find(({ scope, reason }) => scope === "site" && reason === "NicoUnreachable"),
  );
  const cutOff = await run("doctor");
  expect(cutOff).toMatchObject({ status: 1, stdout: expect.stringMatching(/failed +Route to NICo.*\n +To do:/) });
});

it("says how to queue work while NICo is down, when the dry run before the question fails", async () => {
  expect(await run("power on --rack r001")).toMatchObject({ status: 1, stderr: expect.stringContaining("With --yes") });
});

it("takes up a new certificate with no deployment, as soon as NICo refuses the old one", async () => {
  const read = (file: string) => readFileSync(join(site.local.certs, file), "utf8");
  const trusted = { ca: read("ca.pem"), cert: read("client.pem"), key: read("client-key.pem") };
  site.setSecret("nico/flow", JSON.stringify({ ...trusted, ...(await createCertificates()).clients.flow }));
  // NICo is still down, and a function whose call fails reads the secret again.
  const { id } = await site.submit({ action: "power_on", target: { components: ["gpu18-r001"] } });
  const waitingOn = async () => (await site.get(`/v1/operations/${id}`)).waitingOn;
  await until(async () => (await waitingOn())?.reason === "nico_unreachable");
  await site.fault("nico_down", undefined, false);
  await until(async () => (await waitingOn())?.message.includes("certificate"));
  await until(async () => /failed .*certificate/.test((await run("doctor")).stdout));

  site.setSecret("nico/flow", JSON.stringify(trusted));
  expect((await site.finished(id)).state).toBe("succeeded");
  expect((await run("doctor")).status).toBe(0);
});

it("has one Degraded condition for a rack when half of its trays fail", async () => {
  const half = (await site.truth({ type: "compute" })).slice(0, 9);
  for (const { mac } of half) await site.fault("bmc_down", mac);
  const { counts } = await site.run({ action: "power_on", target: { racks: ["r001"], types: ["compute"] } });
  await site.tick();

  expect(counts).toMatchObject({ failed: 9, unchanged: 9 });
  expect(await site.conditions("r001", "Degraded")).toMatchObject([
    { status: "True", reason: "OperationFailed", message: expect.stringContaining("9 components") },
  ]);
});
