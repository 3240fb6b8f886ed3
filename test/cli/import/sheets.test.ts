import { randomBytes } from "node:crypto";
import { Readable } from "node:stream";
import { describe, expect, it } from "vitest";
import { assemble } from "../../../cli/import/assemble.ts";
import { findingText } from "../../../cli/import/preview.ts";
import { type ReadOptions, readFiles } from "../../../cli/import/read-files.ts";
import { workbook } from "./workbook.ts";

async function read(content: string | Buffer, options: ReadOptions = {}) {
  const format = typeof content === "string" ? "csv" : "xlsx";
  const sources = await readFiles(["-"], Readable.from([Buffer.from(content)]), { format, ...options });
  const { racks, problems } = assemble(sources, new Map());
  return {
    manifests: JSON.parse(JSON.stringify(racks.map(({ manifest }) => manifest))),
    problems: problems.map(findingText),
    notes: sources.notes.map(findingText).join("\n"),
  };
}

const HEADER = "rack,type,serial,slot,bmc_mac";
const ROWS = [
  "a,compute,1234567890123,11,0a:00:00:00:00:01",
  "a,nvswitch,SW1,19.5,0a:00:00:00:00:02",
  "b,compute,SN03,11,0a:00:00:00:00:03",
];
const csv = (...rows: string[]) => rows.join("\n");
const CLEAN = csv(HEADER, ...ROWS);
const clean = async () => ({ manifests: (await read(CLEAN)).manifests, problems: [] });

describe("a sheet", () => {
  it.each([
    ["1.5", 1.5],
    ['"1,5"', 1.5],
    ["U12.50", 12.5],
    ["12.0", 12],
    ["1.25E+01", 12.5],
    ["１２", 12],
    ["U13-U12", 12],
  ])("has the slot %s as %d", async (cell, slot_id) => {
    const { manifests } = await read(CLEAN.replace("19.5", cell));

    expect(manifests[0].components[1].position).toEqual({ slot_id });
  });

  it.each([
    ["a row of units", csv(HEADER, ",,,(U),hex", ...ROWS), "row 2"],
    ["a row of hints", csv(HEADER, "text,text,text,U,xx:xx:xx:xx:xx:xx", ...ROWS), "row 2"],
    ["units in brackets", csv(HEADER, ",,,[U],EUI-48", ...ROWS), "row 2"],
    ["hints with digits", csv(HEADER, "text,text,text,U (1-48),xx:xx:xx:xx:xx:xx", ...ROWS), "row 2"],
    ["a pattern for a MAC", csv(HEADER, ",,,U,aa:bb:cc:dd:ee:ff", ...ROWS), "row 2"],
    ["a total in another language", csv(CLEAN, "Summe,,2,,2"), "row 5"],
    ["a footer", csv(CLEAN, "Prepared by,Someone,2026-01-02"), "row 5"],
    ["other headings", csv("Rack No,Type,S/N,Position,IPMI MAC", ...ROWS), ""],
    ["units under Rack Position", CLEAN.replace("slot", "Rack Position"), ""],
    ["a switch tray", CLEAN.replace("nvswitch", "Switch Tray"), ""],
    ["a total", csv(CLEAN, "Total,,3,41.5,"), "row 5"],
    ["a total without a word", csv(CLEAN, ",,3,41.5,"), "row 5"],
    ["totals by type", csv(CLEAN, "Total,compute,2,,"), "row 5"],
    ["subtotals", csv(HEADER, ROWS[0], ROWS[1], "a Count,2", ROWS[2], "b Count,1", "Grand Count,3"), "rows 4, 6, 7"],
    ["a footnote", csv(CLEAN, "", "Checked at the dock on 3 May"), "row 6"],
    ["merged rack cells", CLEAN.replace("a,nvswitch", ",nvswitch"), "the rack above"],
    ["a unit in a heading", CLEAN.replace("slot", "Slot (U)"), ""],
    ["rack units for a heading", CLEAN.replace("slot", "RU"), ""],
    ["both slots and units", csv(`${HEADER},U`, ...ROWS.map((row) => `${row},1`)), "not read: U"],
    [
      "a role that repeats the type",
      csv(`${HEADER},Role`, ...ROWS.map((row) => `${row},${row.split(",")[1]}`)),
      "Role",
    ],
    ["a role that is no type", csv(`${HEADER},Role`, ...ROWS.map((row) => `${row},worker`)), "not read: Role"],
  ])("with %s gives the same racks, and says what it left out", async (_, content, note) => {
    expect(await read(content)).toEqual({ ...(await clean()), notes: expect.stringContaining(note) });
  });

  it.each([
    ["a quarter unit", CLEAN.replace("19.5", "19.25"), "row 3, slot: expected a whole or half number"],
    ["a failed formula", CLEAN.replace("SW1", "#REF!"), "row 3, serial: is a formula's error"],
    ["a first row with a mistyped type", csv(HEADER, "a,cdus,,,none", ...ROWS), "row 2, type: expected one of"],
    ["a last row with a mistyped type", csv(CLEAN, "c,cdus,,,"), "row 5, type: expected one of"],
    ["a last row with an unknown type", csv(CLEAN, "c,cooler,C1,,"), "row 5, type: expected one of"],
    ["a first row with only a rack and a word", csv(HEADER, "a,cooler,,,", ...ROWS), "row 2, type: expected one of"],
    ["a footer between components", csv(HEADER, ROWS[0], "x,Someone,2026-01-02", ROWS[1]), "row 3, type: expected"],
    ["a tray in a rack named like a total", csv(CLEAN, "total-1,compute,123456,11,"), "row 5, bmc_mac: is required"],
    ["one type that was forgotten", csv(CLEAN, "b,compute,SN04,12,0a0000000004", "b,,SN05,13,0a0000000005"), "row 6"],
    ["a row that is half filled in", csv(CLEAN, "b,compute,,,"), "row 5, bmc_mac: is required"],
    ["one rack that was forgotten", csv(CLEAN, ",cdu,C1,,"), "row 5, rack: is required"],
  ])("is refused for %s", async (_, content, problem) => {
    expect((await read(content)).problems).toEqual([expect.stringContaining(problem)]);
  });

  it("is refused for a last row whose type and MAC are both mistyped", async () => {
    expect((await read(csv(CLEAN, "c,server,,,0a:00:00:00:0O:04"))).problems.join()).toContain("row 5");
  });

  const tray = (rack: string, n: number, type = "compute") => `${rack},${type},SN0${n},${n},0a000000000${n}`;
  const FULL = csv(HEADER, tray("a", 1), tray("a", 2), tray("b", 3), tray("b", 4));
  const [UPPER, LOWER] = [csv(tray("", 1), tray("", 2)), csv(tray("", 3), tray("", 4))];

  it.each([
    ["merged racks", csv(HEADER, tray("a", 1), tray("", 2), tray("b", 3), tray("", 4)), "z", "the rack above"],
    ["merged types", csv(HEADER, tray("a", 1), tray("a", 2, ""), tray("b", 3), tray("b", 4, "")), "z", "type above"],
    ["sections", csv(HEADER, "Rack a", UPPER, "Rack b", LOWER), "a", "rack b"],
    ["sections with headers", csv("Rack: a", HEADER, UPPER, "Rack: b (row 2)", HEADER, LOWER), undefined, "rack a"],
    ["some racks left out", csv(HEADER, UPPER, tray("b", 3), tray("b", 4)), "a", "--rack"],
  ])("with %s has each row in its rack, and says how", async (_, content, rack, note) => {
    expect(await read(content, { rack })).toEqual({ ...(await read(FULL)), notes: expect.stringContaining(note) });
  });

  it("takes --rack over its only section's name", async () => {
    expect((await read(csv(HEADER, "Rack 1", UPPER), { rack: "r001" })).manifests[0].info.name).toBe("r001");
  });

  it("keeps a number that is the same throughout a rack as the rack's position", async () => {
    const { manifests } = await read(CLEAN.replace("slot", "Rack Position").replace("19.5", "11"));

    expect(manifests[0].location).toEqual({ position: "11" });
  });
});

describe("NetBox's device export", () => {
  const EXPORT = csv(
    "Name,Status,Site,Location,Rack,Role,Manufacturer,Type,ID,Serial number,Position (U),Rack face,OOB IP,BMC MAC",
    "n1,Active,Oslo,Hall 2,a,Compute Tray,Acme,GT-200,7,SN01,11.5,Front,10.0.0.7/24,0A:00:00:00:00:01",
    "pp,Active,Oslo,Hall 2,a,Patch Panel,Acme,PP-48,8,,47.0,Rear,,",
    "spare,Inventory,Oslo,,,Compute Tray,Acme,GT-200,9,SN02,,,,0A:00:00:00:00:02",
  );
  const RACK = {
    info: { name: "a" },
    location: { datacenter: "Oslo", room: "Hall 2" },
    components: [
      {
        type: "compute",
        info: { name: "n1", manufacturer: "Acme", model: "GT-200", serial_number: "SN01" },
        position: { slot_id: 11.5 },
        bmcs: [{ type: "host", mac: "0a:00:00:00:00:01", ip: "10.0.0.7" }],
      },
    ],
  };

  it("is read as it is, without what is in no rack or has neither a known role nor a BMC", async () => {
    expect(await read(EXPORT)).toEqual({
      manifests: [RACK],
      problems: [],
      notes: expect.stringMatching(/row 3.*\n.*row 4/),
    });
  });

  it("is read with the headings of NetBox's own import", async () => {
    const header =
      "name,status,site,location,rack,role,manufacturer,device_type,id,serial,position,face,oob_ip,cf_bmc_mac";

    expect((await read(EXPORT.replace(/.*/, header))).manifests).toEqual([RACK]);
  });

  it("needs to be told what a site's own role is", async () => {
    const own = EXPORT.replaceAll("Compute Tray", "Server");

    expect((await read(own)).problems.join()).toContain("--type");
    expect((await read(own, { type: [["server", "compute"]] })).manifests).toEqual([RACK]);
  });
});

describe("a workbook", () => {
  const cells = (...rows: string[]) => rows.map((row) => row.split(",").map((cell) => Number(cell) || cell));

  /** The archive's directory gives its last part a size of 70 MB, which its packed size makes possible. */
  function bomb() {
    const bytes = workbook({ A: randomBytes(100_000).toString("hex") });
    bytes.writeUInt32LE(70e6, bytes.lastIndexOf("PK\x01\x02") + 24);
    return bytes;
  }

  it("gives what its CSV gives, from every sheet that lists components", async () => {
    const bytes = workbook({
      Summary: cells("Rack,Type,Quantity", "a,compute,1"),
      A: cells("Delivery 7", "", HEADER, ROWS[0], ROWS[1], "Total,,2"),
      B: cells(HEADER, ROWS[2]),
    });

    expect(await read(bytes)).toEqual({ ...(await clean()), notes: expect.stringContaining("sheet Summary") });
  });

  it.each([
    ["a mistake", () => workbook({ A: cells("", HEADER, "a,compute,SN01,1,0a:00") }), "sheet A row 3, bmc_mac"],
    [
      "a serial too long for a number",
      () => workbook({ A: cells(HEADER, ROWS[1].replace("SW1", "12345678901234560")) }),
      "has rounded",
    ],
    ["a missing column", () => workbook({ A: cells("rack,type,serial", "a,cdu,C1") }), "no bmc_mac column"],
    ["being cut short", () => workbook({ A: cells(HEADER) }).subarray(0, 200), "is not an .xlsx workbook"],
    ["being text", () => Buffer.from(CLEAN), "is not an .xlsx workbook"],
    ["what it unpacks to", bomb, "limit of 64 MB"],
    [
      "a cell in the far corner",
      () => workbook({ A: '<row r="1048576"><c r="XFD1048576"><v>1</v></c></row>' }),
      "limit of 20,000,000 cells",
    ],
  ])("is refused for %s", async (_, bytes, problem) => {
    expect((await read(bytes())).problems).toEqual([expect.stringContaining(problem)]);
  });
});
