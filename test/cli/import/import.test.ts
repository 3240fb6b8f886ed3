import { mkdtempSync, readFileSync, rmSync, writeFileSync } from "node:fs";
import { tmpdir } from "node:os";
import { join } from "node:path";
import { describe, expect, it, onTestFinished } from "vitest";
import { stringify } from "yaml";
import type { SimulatorOptions } from "../../../local/nico/index.ts";
import { createApiSite, serveApi } from "../../api/site.ts";
import { type RunOptions, rackwright } from "../run.ts";

const HEADER = "rack,type,name,serial,slot,bmc_mac,bmc_user,bmc_password";
const mac = (number: number) => `0a:00:00:00:00:0${number}`;
const tray = (rack: string, number: number, slot = number, login = `root,secret-${number}`) =>
  `${rack},compute,tray${number},SN000${number},${slot},${mac(number)},${login}`;
const csv = (...rows: string[]) => [HEADER, ...rows].join("\n");

async function setUp(options: Partial<SimulatorOptions> = {}) {
  const site = createApiSite(options);
  const { url, close } = await serveApi(site);
  const folder = mkdtempSync(join(tmpdir(), "rackwright-import-"));
  onTestFinished(() => {
    close();
    rmSync(folder, { recursive: true });
  });
  const run = async (args: string, more: RunOptions = {}) => {
    const result = await rackwright(args, { api: url, ...more });
    return { ...result, stderr: result.stderr.replaceAll(`${folder}/`, "") };
  };
  const file = (name: string, content: unknown) => {
    writeFileSync(join(folder, name), typeof content === "string" ? content : JSON.stringify(content));
    return join(folder, name);
  };
  const load = (name: string, content: unknown, flags = "--yes") =>
    run(`import ${file(name, content)} ${flags}`.trim());
  const names = async (rack: string) => (await site.get(`/v1/components?rack=${rack}`)).items.map(({ name }) => name);
  const passwords = async (rack: string) => JSON.parse(await site.ports.secrets.get(`racks/${rack}`));
  return { site, run, file, load, names, passwords };
}

describe("rackwright import", () => {
  it("loads the examples without a warning, and a second time changes nothing", async () => {
    const { site, run } = await setUp();

    const first = await run("import examples/rack.json examples/racks.csv");
    const before = site.snapshot();
    const second = await run("import examples/rack.json examples/racks.csv");

    expect(first).toMatchObject({ status: 0, stderr: "" });
    expect(first.stdout).toContain("a01: new rack, 35 components (18 compute, 9 nvswitch, 8 powershelf)");
    expect(first.stdout).not.toContain("Warnings");
    expect(second.stdout).toContain("0 racks created, 0 updated, 3 unchanged");
    expect(site.snapshot()).toEqual(before);
  });

  it("reads YAML as it reads JSON, and keeps digits as they are written", async () => {
    const { site, load, passwords } = await setUp();
    await load("r001.json", site.manifest());
    const digits =
      "info: {name: 7}\ncomponents:\n- {type: compute, info: {serial_number: 0012}, bmcs: [{mac: 001122334455, password: 1e10}]}";

    const { stdout } = await load("site.yml", `${stringify(site.manifest())}---\n${digits}`);

    expect(stdout).toContain("1 rack created, 0 updated, 1 unchanged");
    expect(await site.get("/v1/components/0012")).toMatchObject({ id: "00:11:22:33:44:55", rack: "7" });
    expect(await passwords("7")).toEqual({ "00:11:22:33:44:55": { bmc: "1e10" } });
  });

  it("stores nothing in a dry run, and prints only JSON when asked", async () => {
    const { site, load } = await setUp();

    const result = await load("a.csv", csv(tray("a", 1)), "--dry-run --json");

    expect(result.json()).toMatchObject({ dryRun: true, racks: [{ name: "a", outcome: "created" }] });
    expect(result.stdout + result.stderr).not.toContain("secret-1");
    expect(site.snapshot().items).toEqual([]);
  });

  it("reports every problem with its row, and stores no rack of the file", async () => {
    const { site, load } = await setUp();
    await load("old.csv", csv(tray("old", 9)));
    const before = site.snapshot();
    const rows = [
      tray("good", 1),
      "",
      tray("b", 2).replace("compute", "gpu").replace(",2,", ",two,"),
      tray("b", 3, 3, "root,a-password-that-is-too-long"),
      tray("b", 4).replace(mac(4), ""),
      tray("c", 1).replace(mac(1), "0A0000000001"),
      tray("d", 9),
      tray("", 5),
      `${tray("e", 6)},word`,
    ];

    const { status, stderr } = await load("bad.csv", csv(...rows));

    expect(status).toBe(2);
    expect(
      stderr
        .trimEnd()
        .split("\n")
        .map((line) => line.trim()),
    ).toEqual([
      "error: 8 problems, so nothing was stored",
      "bad.csv row 4, slot: expected a whole or half number from 0 to 999",
      "bad.csv row 4, type: expected one of compute, nvswitch, powershelf, torswitch, ums, cdu",
      "bad.csv row 5, bmc_password: NICo stores 20 characters at most for a compute",
      "bad.csv row 6, bmc_mac: is required. Write none if it really has no BMC",
      `bad.csv row 7, bmc_mac: the MAC ${mac(1)} is also in rack good, at bad.csv row 2`,
      `bad.csv row 8: the MAC ${mac(9)} is in rack old. To move it, import both racks together`,
      "bad.csv row 9, rack: is required. Name the rack, or pass --rack",
      "bad.csv row 10: has more cells than the header's 8. Put quotes around a value that holds the separator",
    ]);
    expect(site.snapshot()).toEqual(before);
  });

  it.each([
    ["a.json", '{"info": {"name": "a"},\n "password": "hunter2" "x": 1}', "a.json line 2"],
    ["a.yaml", "info: {name: a}\npassword: *hunter2", "a.yaml line 2: has an alias"],
    ["a.yaml", "info: {name: a}\npassword: !hunter2", "a.yaml line 2"],
    [
      "a.json",
      '{"info": {"name": "a"}, "components": [{"type": "cdu", "bmcs": [{"mac": "hunter2"}]}]}',
      "a.json components[0].bmcs[0].mac: ",
    ],
    ["a.json", '{"info": {"name": "Rack A"}, "components": []}', "Pass --rack to rename it"],
    ["a.json", "", "a.json: holds no rack"],
    ["a.csv", tray("a", 1, 1, "root,hunter2"), "a.csv: no header row"],
    ["a.csv", csv(tray("a", 1, 1, 'root,"hunter2')), "a.csv row 2: a quoted cell"],
    ["a.xlsx", "PK", "a.xlsx: is not an .xlsx workbook"],
    ["a.ods", "PK", "save it as .xlsx or CSV"],
  ])("says where %s is wrong without the API, and quotes no password: %j", async (name, content, place) => {
    const { run, file } = await setUp();

    const { status, stderr } = await run(`import ${file(name, content)}`, { api: undefined });

    expect([status, stderr]).toEqual([2, expect.stringContaining(place)]);
    expect(stderr).not.toContain("hunter2");
  });

  it("asks before it removes or changes what is stored", async () => {
    const { load, run, file, names } = await setUp();
    await load("a.csv", csv(tray("a", 1), tray("a", 2)), "");
    const path = file("a.csv", csv(tray("a", 3, 1)));

    const unasked = await run(`import ${path}`);
    expect(unasked.status).toBe(2);
    expect(unasked.stdout).toMatch(
      /replace +compute +tray3 .* in place of 0a:00:00:00:00:01 \(SN0001\)\n +remove +compute +tray2/,
    );
    expect(await names("a")).toEqual(["tray1", "tray2"]);

    await run(`import ${path}`, { typed: "y\n" });
    expect(await names("a")).toEqual(["tray3"]);
  });

  it("replaces one tray and keeps the rest with --merge", async () => {
    const { site, load, names } = await setUp();
    await load("a.csv", csv(tray("a", 1), tray("a", 2)));

    await load("spare.csv", csv(tray("a", 3, 1)), "--merge --yes");

    expect(await names("a")).toEqual(["tray3", "tray2"]);
    expect((await site.get("/v1/components/tray3")).slotHistory).toMatchObject([{ id: mac(1) }]);
  });

  it("swaps trays between two racks of one file, with their holds and stored passwords", async () => {
    const { site, load, names, passwords } = await setUp();
    await load("site.csv", csv(tray("a", 1), tray("b", 2, 1)));
    await site.call("PUT", "/v1/components/tray1/hold", { reason: "noisy" });

    const { status, stdout } = await load("site.csv", csv(tray("a", 2, 1, ","), tray("b", 1, 1, ",")));

    expect([status, stdout]).toEqual([
      0,
      expect.stringMatching(/move in +compute +tray2 .* from b\n +move out +compute +tray1/),
    ]);
    expect([await names("a"), await names("b")]).toEqual([["tray2"], ["tray1"]]);
    expect([await passwords("a"), await passwords("b")]).toEqual([
      { [mac(2)]: { bmc: "secret-2" } },
      { [mac(1)]: { bmc: "secret-1" } },
    ]);
    expect(await site.get("/v1/components/tray1")).toMatchObject({
      hold: { reason: "noisy" },
      slotHistory: [{ id: mac(2) }],
    });
  });

  it("keeps what a CSV has no column for", async () => {
    const { load } = await setUp();
    await load("a.csv", `${HEADER},power_domain,label:Row,model\n${tray("a", 1)},bus-1,7,GB200`);

    const { stdout } = await load("a.csv", `rack,type,serial,bmc_mac\na,compute,SN0001,${mac(1)}`);

    expect(stdout).toContain("a: unchanged");
  });

  it("takes expected_machines.json as the trays of a rack, and leaves the rest of it alone", async () => {
    const { site, load, names } = await setUp();
    await load("a.csv", csv(tray("a", 1), tray("a", 2), `a,powershelf,shelf,PS1,9,${mac(9)},root,x`));
    const machine = (number: number) => ({
      bmc_mac_address: mac(number).toUpperCase(),
      chassis_serial_number: `SN000${number}`,
    });
    const expected_machines = [
      { ...machine(1), host_name: "one" },
      { ...machine(3), metadata: { name: "tray2" } },
      { ...machine(4), rack_id: { id: "b" }, bmc_username: "root", bmc_password: "x" },
    ];

    const unnamed = await load("expected_machines.json", { expected_machines });
    const { stdout } = await load("expected_machines.json", { expected_machines }, "--rack a --yes");

    expect(unnamed.stderr).toContain("expected_machines.json expected_machines[0].rack_id: is required");
    expect(stdout).toContain("will not give them to NICo: host_name");
    expect([await names("a"), await names("b")]).toEqual([["tray1", "tray2", "shelf"], ["SN0004"]]);
    expect(await site.get("/v1/components/tray2")).toMatchObject({
      id: mac(3),
      slot: 2,
      slotHistory: [{ id: mac(2) }],
    });
  });

  it("says how far it got when the API fails, and finishes when run again", async () => {
    const { site, load } = await setUp();
    const { secrets } = site.ports;
    const put = secrets.put.bind(secrets);
    secrets.put = (name, value) => (name === "racks/b" ? Promise.reject(new Error("Throttled")) : put(name, value));

    const failed = await load("site.csv", csv(tray("a", 1), tray("b", 2)));
    secrets.put = put;
    const again = await load("site.csv", csv(tray("a", 1), tray("b", 2)));

    expect([failed.status, failed.stderr]).toEqual([1, expect.stringContaining("1 of 2 racks stored")]);
    expect(again.stdout).toContain("1 rack created, 0 updated, 1 unchanged");
  });
});

describe("rackwright import --from-nico", () => {
  it.each(["flat", "nested"] as const)(
    "adopts every rack of a %s Core, across pages, and reads no password",
    async (core) => {
      const { site, run } = await setUp({ racks: 52, core });

      const first = await run("import --from-nico");
      const second = await run("import --from-nico");

      expect(first.stdout).toContain("52 racks created");
      expect(first.stdout).not.toContain("Warnings");
      expect(second.stdout).toContain("52 unchanged");
      const place = ({ type, rack, slot }) => [rack, type, type === "powershelf" ? null : slot];
      const { items } = await site.get("/v1/components");
      expect(Object.fromEntries(items.map((each) => [each.id, place(each)]))).toEqual(
        Object.fromEntries(site.simulator.truth().map((each) => [each.mac, place(each)])),
      );
      expect(site.simulator.calls().filter(({ rpc }) => /^GetExpected|^Refresh/.test(rpc))).toEqual([]);
    },
  );

  it("says what standing leaks would shut down, and asks first", async () => {
    const { site, run } = await setUp({ racks: 3 });
    const [bottom, middle] = site.macs("compute");
    site.simulator.setFault({ fault: "leak", mac: middle });
    site.simulator.setFault({ fault: "rack_leak", mac: site.macs("compute", "r002")[0] });
    site.simulator.setFault({ fault: "leak_sensor_fault", mac: site.macs("compute", "r003")[0] });

    const { status, stdout } = await run("import --from-nico");
    const { leaks } = (await run("import --from-nico --dry-run --json")).json();

    expect(status).toBe(2);
    expect(stdout).toMatch(/r001: the leak in .* would shut down 2 components/);
    expect(stdout).toContain("r002: a leak of the whole rack would shut down 4 components");
    expect(leaks.map(({ rack }) => rack)).toEqual(["r001", "r002"]);
    expect(leaks[0].covers.map(({ id }) => id).sort()).toEqual([bottom, middle].sort());
    expect(site.snapshot().items).toEqual([]);
  });

  it("leaves a stored rack as it is, and takes only the racks that are named", async () => {
    const { site, run } = await setUp({ racks: 3 });
    await site.call("PUT", "/v1/racks/r001", { ...site.manifest(), powerDomain: "bus-1" });

    const { stdout } = await run("import --from-nico --rack r[001-002]");

    expect(stdout).toContain("1 rack created, 0 updated, 1 unchanged");
    expect((await run("import --from-nico --rack r009")).stderr).toContain("NICo has no rack r009");
  });

  it("fails on a site that has nothing yet", async () => {
    const { run } = await setUp({ state: "new" });

    expect(await run("import --from-nico")).toMatchObject({
      status: 2,
      stderr: expect.stringContaining("no rack to adopt"),
    });
  });
});

describe("a rack's ratings and shed order", () => {
  it.each([
    ["rated_kw_compute,rated_kw_nvswitch,shed_order", "7.5,2,0"],
    ["ratedKw.compute,ratedKw.nvswitch,shedOrder", '"7,5",2 kW,0'],
    ["Tray kW,Rated kW (switch),Load shed order", "7.5 kW,2.0,0"],
    ["kW per compute tray,NVSwitch rating (kW),Shed Order", "7.5kW,2,0"],
  ])("are read from %s, previewed, and outlast a sheet without them", async (headings, cells) => {
    const { site, load } = await setUp();
    await load("plain.csv", csv(tray("a", 1)));

    const { stdout } = await load("rated.csv", `${HEADER},${headings}\n${tray("a", 1)},${cells}`);
    await load("plain.csv", csv(tray("a", 1)));

    expect(stdout).toMatch(/ratedKw.compute: \(none\) -> 7.5.*shedOrder: \(none\) -> 0/s);
    expect(await site.get("/v1/racks/a")).toMatchObject({ ratedKw: { compute: 7.5, nvswitch: 2 }, shedOrder: 0 });
  });

  it("are refused in watts, by their cell", async () => {
    const { stderr } = await (await setUp()).load("w.csv", `${HEADER},Tray kW\n${tray("a", 1)},6500`);
    expect(stderr).toContain("w.csv row 2, Tray kW: expected kW for one component");
  });
});

describe("rackwright export", () => {
  const awkward = {
    info: { name: "odd", id: "7f3c", description: 'two\r\nlines, "quoted"' },
    location: { position: "-1" },
    labels: { Row: "@a", "team.io/x": "+1" },
    powerDomain: "bus-1",
    managementPower: "external",
    ratedKw: { compute: 7.125, nvswitch: 2 },
    shedOrder: -3,
    components: [
      {
        type: "compute",
        info: { name: "=cmd|' /C calc'!A0", serial_number: "0012", model: "'=1", manufacturer: "a;=b" },
        position: { slot_id: 0, host_id: 2 },
        bmcs: [
          { type: "dpu", mac: mac(2), ip: "10.0.0.2", user: "dpu" },
          { mac: mac(1), user: "root", password: "hunter2" },
        ],
      },
      {
        type: "nvswitch",
        info: { serial_number: "SW 1" },
        bmcs: [{ mac: mac(3) }],
        nvos: { macs: [mac(4), mac(5)], password: "hunter2" },
      },
      { type: "compute", info: { name: "no bmc é" } },
      { type: "cdu" },
    ],
  };

  it.each(["json", "csv"])(
    "writes %s without secrets, which changes nothing here and rebuilds the racks elsewhere",
    async (format) => {
      const { site, run, file, load } = await setUp();
      await load("racks.json", [awkward, site.manifest()]);
      const path = file(`export.${format}`, "");

      await run(`export --output ${path}`);
      const other = await setUp();
      await other.run(`import ${path}`);

      expect(readFileSync(path, "utf8")).not.toMatch(/hunter2|password/);
      expect((await run(`import ${path}`)).stdout).toContain("0 racks created, 0 updated, 2 unchanged");
      expect((await other.run("export")).json()).toEqual((await run("export")).json());
    },
  );

  it("keeps text from running as a formula in a spreadsheet", async () => {
    const { run, load } = await setUp();
    await load("odd.json", awkward);

    const { stdout } = await run("export --format csv");

    expect(stdout).toContain(`"'=cmd|' /C calc'!A0"`);
    expect(stdout).toContain('"a;=b"');
    expect(stdout).not.toMatch(/(^|,)"?[=+\-@]/m);
  });

  it("refuses an unknown rack", async () => {
    expect(await (await setUp()).run("export --rack nope")).toMatchObject({ status: 2, stdout: "" });
  });
});
