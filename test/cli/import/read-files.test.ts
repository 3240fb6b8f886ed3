import { Readable } from "node:stream";
import { describe, expect, it } from "vitest";
import { assemble } from "../../../cli/import/assemble.ts";
import { findingText } from "../../../cli/import/preview.ts";
import { type ReadOptions, readFiles } from "../../../cli/import/read-files.ts";

const HEADER = "rack,type,name,serial,slot,bmc_mac,bmc_user,bmc_password,nvos_macs,label:row";
const TRAY = "a,compute,tréy,0012,11,0a:00:00:00:00:01,root,=p4ss,,1";
const SWITCH = "a,nvswitch,switch,SW1,19,0a:00:00:00:00:02,root,p4ss,0a:00:00:00:01:01 0a:00:00:00:01:02,1";
const CLEAN = `${HEADER}\n${TRAY}\n${SWITCH}\n`;

async function read(content: string | Buffer, options: ReadOptions = {}) {
  const sources = await readFiles(["-"], Readable.from([Buffer.from(content)]), { format: "csv", ...options });
  const { racks, problems } = assemble(sources, new Map());
  return {
    manifests: JSON.parse(JSON.stringify(racks.map(({ manifest }) => manifest))),
    problems: problems.map(findingText),
    notes: sources.notes.map(findingText),
  };
}

const MANIFEST = {
  info: { name: "a" },
  labels: { row: "1" },
  components: [
    {
      type: "compute",
      info: { name: "tréy", serial_number: "0012" },
      position: { slot_id: 11 },
      bmcs: [{ type: "host", mac: "0a:00:00:00:00:01", user: "root", password: "=p4ss" }],
    },
    {
      type: "nvswitch",
      info: { name: "switch", serial_number: "SW1" },
      position: { slot_id: 19 },
      bmcs: [{ type: "host", mac: "0a:00:00:00:00:02", user: "root", password: "p4ss" }],
      nvos: { macs: ["0a:00:00:00:01:01", "0a:00:00:00:01:02"] },
    },
  ],
};

describe("a CSV", () => {
  const vendorHeader =
    "Rack ID,Device Type,Hostname,Serial No.,Slot #,BMC MAC Address,BMC Username,BMC-Password,NVOS MAC,Label: Row";

  it.each([
    ["as it is", CLEAN],
    ["with a byte-order mark and CRLF", `\ufeff${CLEAN.replaceAll("\n", "\r\n")}`],
    ["with mixed line ends", `${HEADER}\r\n${TRAY}\r${SWITCH}`],
    ["as UTF-16 with tabs", Buffer.from(`\ufeff${CLEAN.replaceAll(",", "\t")}`, "utf16le")],
    ["with semicolons, below a title with commas", `sep=;\nDelivery 7, rack, type\n;;;\n${CLEAN.replaceAll(",", ";")}`],
    ["with blank rows and a repeated header", `\n${HEADER}\n,,,\n${TRAY}\n\n${HEADER}\n${SWITCH}\n , \n`],
    ["with an empty first column", CLEAN.replace(/^(?=.)/gm, ",")],
    ["with every cell quoted", CLEAN.replace(/[^,\n]+/g, '"$&"')],
    ["with its header in capitals", CLEAN.replace(HEADER, HEADER.toUpperCase())],
    ["with a vendor's headings", CLEAN.replace(HEADER, vendorHeader)],
    [
      "with a vendor's words",
      CLEAN.replace("compute", "Compute Tray").replace("nvswitch", "NVLink Switch").replace(",11,", ",U11,"),
    ],
    [
      "with other spellings of MACs",
      CLEAN.replace("0a:00:00:00:00:01", "0A00.0000.0001").replace("0a:00:00:00:00:02", "0A-00-00-00-00-02"),
    ],
    [
      "with guarded zeros, N/A and decomposed accents",
      CLEAN.replace("0012", '="0012"').replace(",,", ",N/A,").normalize("NFD"),
    ],
  ])("is read %s", async (_, content) => {
    expect(await read(content)).toEqual({ manifests: [MANIFEST], problems: [], notes: [] });
  });

  it("in a Windows code page is refused until its encoding is named", async () => {
    const bytes = Buffer.from(CLEAN, "latin1");

    expect((await read(bytes)).problems).toEqual([
      expect.stringMatching(/^standard input line 2: is not UTF-8.*--encoding/),
    ]);
    expect((await read(bytes, { encoding: "windows-1252" })).manifests).toEqual([MANIFEST]);
  });

  it("has a warning for a column that is not read, and for spaces around a password", async () => {
    const { manifests, notes } = await read(
      CLEAN.replace("label:row", "label:row,PO Number").replace("=p4ss", " =p4ss"),
    );

    expect(manifests).toEqual([MANIFEST]);
    expect(notes).toEqual([
      "standard input: these columns are not read: PO Number",
      "standard input row 2, bmc_password: the spaces around the password are not taken as part of it",
    ]);
  });

  it.each([
    [
      "a serial that a spreadsheet rounded",
      CLEAN.replace("SW1", "1.23457E+11"),
      "row 3, serial: a spreadsheet has rounded",
    ],
    ["a MAC that lost its zeros", CLEAN.replace("0a:00:00:00:00:01", "1122334455"), "row 2, bmc_mac: expected a MAC"],
    ["a type that could be either switch", CLEAN.replace("nvswitch", "switch"), "row 3, type: expected one of"],
    [
      "two values for a rack's field",
      CLEAN.replace(",,1", ",,2"),
      "row 3, label:row: differs from standard input row 2",
    ],
    [
      "a MAC twice",
      CLEAN.replace("00:00:02", "00:00:01"),
      "row 3, bmc_mac: the MAC 0a:00:00:00:00:01 is also in standard input row 2",
    ],
    [
      "one rack in two spellings",
      CLEAN.replace("a,nvswitch", "A,nvswitch"),
      "row 3, rack: rack A is also described as a",
    ],
    [
      "two columns with one meaning",
      CLEAN.replace("name,", "S/N,"),
      "row 1: two columns of the header both mean serial",
    ],
    ["a missing column", CLEAN.replace("bmc_mac", "mac"), "row 1: the header has no bmc_mac column"],
  ])("is refused for %s", async (_, content, problem) => {
    expect((await read(content)).problems).toEqual([expect.stringContaining(`standard input ${problem}`)]);
  });
});

describe("JSON", () => {
  const text = JSON.stringify(MANIFEST, null, 2);

  it.each([
    ["as PowerShell saves it", Buffer.from(`\ufeff${text.replaceAll("\n", "\r\n")}`, "utf16le")],
    ["with old line ends", text.replaceAll("\n", "\r")],
  ])("is read %s", async (_, content) => {
    expect((await read(content, { format: "json" })).manifests).toEqual([MANIFEST]);
  });

  it("with a trailing comma is refused as JSON, and read as YAML", async () => {
    const loose = text.replace(/\n}$/, ",\n}");

    expect((await read(loose, { format: "json" })).problems).toEqual([
      expect.stringContaining("no comma before a closing"),
    ]);
    expect((await read(loose, { format: "yaml" })).manifests).toEqual([MANIFEST]);
  });

  it("is refused for a password that is a number", async () => {
    expect((await read(text.replace('"p4ss"', "1e3"), { format: "json" })).problems).toEqual([
      "standard input components[1].bmcs[0].password: expected text, in quotes",
    ]);
  });
});
