import { Readable } from "node:stream";
import { expect, test } from "vitest";
import { stringify } from "yaml";
import { assemble } from "../../../cli/import/assemble.ts";
import { writeCsv } from "../../../cli/import/csv.ts";
import { findingText } from "../../../cli/import/preview.ts";
import { type ReadOptions, readFiles } from "../../../cli/import/read-files.ts";
import { forge } from "../../../shared/nico/wire.ts";
import { RACK, smallWorld } from "../../operations/helpers.ts";

async function read(text: string, format: ReadOptions["format"], stored = new Map()) {
  const sources = await readFiles(["-"], Readable.from([text]), { format, rack: "r001" });
  const { racks, problems } = assemble(sources, stored);
  return { manifest: racks[0]?.manifest, problems: problems.map(findingText), notes: sources.notes.map(findingText) };
}

const ID = "7d0c1f6e-3b1a-4c55-9a40-5b1de0a7c001";
const MACS = ["0a:00:00:00:00:01", "0a:00:00:00:00:02", "0a:00:00:00:00:03"];
const shared = (index: number) => ({
  bmc_mac_address: MACS[index],
  bmc_username: "root",
  bmc_password: "secret",
  bmc_retain_credentials: true,
  metadata: { name: `unit${index}`, description: "Row B", labels: [{ key: "pod", value: "7" }] },
});
const MACHINE = {
  ...shared(0),
  chassis_serial_number: "SN01",
  id: ID,
  sku_id: "gt-200",
  fallback_dpu_serial_numbers: ["DPU1"],
  host_nics: [{ mac_address: "0A:00:00:00:01:01", nic_type: null, fixed_ip: "10.1.0.7", primary: true }],
  default_pause_ingestion_and_poweron: true,
  dpf_enabled: false,
  dpu_mode: "NicMode",
  host_lifecycle_profile: { disable_lockdown: true },
};
const LISTS = {
  expected_machines: [MACHINE],
  expected_switches: [
    {
      ...shared(1),
      switch_serial_number: "SW1",
      nvos_mac_addresses: ["0a:00:00:00:01:02"],
      nvos_ip_address: "10.1.0.8",
    },
  ],
  expected_power_shelves: [{ ...shared(2), shelf_serial_number: "PS1" }],
};

test("the optional fields of NICo's lists reach NICo", async () => {
  const world = await smallWorld({ state: "new" });
  const { manifest, problems, notes } = await read(JSON.stringify(LISTS), "json");
  expect([problems, notes]).toEqual([[], []]);

  await world.ok("PUT", "/v1/racks/r001", manifest);
  await world.run({ action: "ingest", target: RACK });

  const record = (rpc, index: number) => world.clock.run(world.ports.nico.call(rpc, { bmcMacAddress: MACS[index] }));
  const common = {
    bmcRetainCredentials: true,
    metadata: { description: "Row B", labels: [{ key: "pod", value: "7" }] },
  };
  expect(await record("getExpectedMachine", 0)).toMatchObject({
    ...common,
    id: { value: ID },
    skuId: "gt-200",
    fallbackDpuSerialNumbers: ["DPU1"],
    hostNics: [{ macAddress: "0a:00:00:00:01:01", fixedIp: "10.1.0.7", primary: true }],
    isDpfEnabled: false,
    dpuMode: forge.DpuMode.NIC_MODE,
    hostLifecycleProfile: { disableLockdown: true },
  });
  expect(await record("getExpectedSwitch", 1)).toMatchObject({ ...common, nvosIpAddress: "10.1.0.8" });
  expect(await record("getExpectedPowerShelf", 2)).toMatchObject(common);
  expect((await world.ok("GET", "/v1/racks/r001/manifest")).components[0].nico).toEqual(manifest?.components[0]?.nico);
});

test("they are the same from YAML and from an exported CSV, and outlast a sheet that has no column for them", async () => {
  const { manifest } = await read(JSON.stringify(LISTS), "json");
  const sheet = `type,serial,bmc_mac\ncompute,SN01,${MACS[0]}`;

  expect((await read(stringify(LISTS), "yaml")).manifest).toEqual(manifest);
  expect((await read(writeCsv([manifest]), "csv")).manifest).toEqual(manifest);
  expect((await read(sheet, "csv", new Map([["r001", manifest]]))).manifest?.components).toEqual([
    manifest?.components[0],
  ]);
});

test("a tray that NICo would power on at once is paused all the same, with a warning", async () => {
  const expected_machines = [{ ...MACHINE, default_pause_ingestion_and_poweron: false }];

  expect((await read(JSON.stringify({ expected_machines }), "json")).notes).toEqual([
    expect.stringContaining("always given to NICo as true"),
  ]);
});

test.each([
  [{ dpu_mode: "off" }, "dpu_mode: expected dpu_mode, nic_mode or no_dpu"],
  [{ host_nics: [{ mac_address: "0a" }] }, "host_nics[0].mac_address: expected a MAC"],
  [{ host_nics: [MACHINE.host_nics[0], MACHINE.host_nics[0]] }, "host_nics: only one can be primary"],
  [{ metadata: { labels: Array(11).fill({ key: "a" }) } }, "metadata.labels: has 11 entries; the limit is 10"],
])("what NICo would refuse is refused at import: %j", async (fields, problem) => {
  const { problems } = await read(JSON.stringify({ expected_machines: [{ ...MACHINE, ...fields }] }), "json");

  expect(problems).toEqual([expect.stringContaining(`expected_machines[0].${problem}`)]);
});
