import fc from "fast-check";
import { describe, expect, it } from "vitest";
import { describeField, fieldsOf } from "../../shared/inventory/manifest/field-errors.ts";
import { manifestSchema } from "../../shared/inventory/manifest/schema.ts";
import { normaliseMac } from "../../shared/inventory/names.ts";

const MAC = "3a:0b:1c:00:12:ef";

const component = (type: string, serial_number: unknown = "SN-0001", bmc = {}) => ({
  type,
  info: { serial_number },
  bmcs: [{ type: "host", mac: MAC, ...bmc }],
});

function problemsOf(...components: unknown[]) {
  const { error } = manifestSchema.safeParse({ components });
  return error ? fieldsOf(error).map(describeField) : [];
}

describe("normaliseMac", () => {
  it.each([
    MAC,
    "3A-0B-1C-00-12-EF",
    "3a0b.1c00.12ef",
    "3A0B1C0012EF",
    " 3a 0b 1c 00 12 ef ",
    "3a0b1c-0012ef",
    "3a:b:1c:0:12:ef",
  ])("reads %s", (text) => expect(normaliseMac(text)).toBe(MAC));

  it.each(["", "3a:0b:1c:00:12", "3a:0b:1c:00:12:ef:01", "3a0b1c0012e", "3g:0b:1c:00:12:ef", "10.20.30.40"])(
    "does not take %j",
    (text) => expect(normaliseMac(text)).toBeUndefined(),
  );
});

describe("a manifest", () => {
  it("is read as Flow writes it, with empty strings, nulls and the older type name", () => {
    const flow = {
      info: { id: "", name: "r1", manufacturer: "", model: "", serial_number: "", description: "" },
      location: { region: "", datacenter: "", room: "", position: "" },
      components: [
        {
          ...component("nvlswitch", "SW1", { ip: "", user: "", password: "" }),
          firmware_version: "",
          component_id: "",
        },
        { type: "ums", info: null, position: { slot_id: 0, tray_index: 0, host_id: 0 }, bmcs: null },
      ],
    };

    expect(JSON.parse(JSON.stringify(manifestSchema.parse(flow)))).toEqual({
      info: { name: "r1" },
      location: {},
      components: [component("nvswitch", "SW1"), { type: "ums", position: { slot_id: 0, tray_index: 0, host_id: 0 } }],
    });
  });

  it.each([
    ["compute", 20],
    ["nvswitch", 16],
    ["powershelf", 255],
  ])("takes for a %s a password as wide as NICo's column, %i, and no wider", (type, width) => {
    expect(problemsOf(component(type, "SN-1", { password: "é".repeat(width) }))).toEqual([]);
    expect(problemsOf(component(type, "SN-1", { password: "x".repeat(width + 1) }))).toEqual([
      `components[0].bmcs[0].password: NICo stores ${width} characters at most for a ${type}`,
    ]);
  });

  it.each([
    ["a tray's serial with a space", component("compute", "SN 0001"), "info.serial_number: NICo takes only"],
    ["a tray's serial of three characters", component("compute", "SN1"), "info.serial_number: NICo takes only"],
    ["a serial of 33 characters", component("nvswitch", "S".repeat(33)), "info.serial_number: NICo stores 32"],
    ["no serial", component("powershelf", ""), "info.serial_number: is required"],
    ["a long user", component("compute", "SN-1", { user: "u".repeat(17) }), "bmcs[0].user: NICo stores 16"],
    ["a placeholder MAC", component("compute", "SN-1", { mac: "000000000000" }), "bmcs[0].mac: is a placeholder"],
    ["a bad address", component("compute", "SN-1", { ip: "10.0.0.256" }), "bmcs[0].ip: expected an IP address"],
    ["an escape code in a name", { type: "cdu", info: { name: "a\x1b[2J" } }, "info.name: must not hold"],
    ["NVOS on a tray", { ...component("compute"), nvos: { user: "admin" } }, "nvos: only an nvswitch"],
    ["two host BMCs", { type: "cdu", bmcs: [{ mac: MAC }, { mac: "0a0000000001" }] }, "bmcs[1]: is a second host"],
  ])("is refused for %s", (_, entry, problem) => {
    expect(problemsOf(entry)).toEqual([expect.stringContaining(`components[0].${problem}`)]);
  });

  it("has all its problems told at once", () => {
    const problems = problemsOf(component("gpu"), 7, component("compute", "x", { mac: "3A0B1C0012EF" }));

    expect(problems.map((problem) => problem.split(":")[0])).toEqual([
      "components[0].type",
      "components[1]",
      "components[2].info.serial_number",
      "components[2].bmcs[0].mac",
    ]);
    expect(problems[3]).toContain(`the MAC ${MAC} is also in components[0]`);
  });

  it("takes 256 components, and names the limit for more", () => {
    expect(problemsOf(...Array(256).fill({ type: "ums" }))).toEqual([]);
    expect(problemsOf(...Array(257).fill({}))).toEqual([
      "components: has 257 entries; a rack takes 256 components at most",
    ]);
  });

  it("is refused and never throws, whatever stands in its fields", () => {
    const any = fc.jsonValue({ maxDepth: 2 });
    const some = (fields: Record<string, fc.Arbitrary<unknown>>) =>
      fc.oneof(any, fc.record(fields, { requiredKeys: [] }));
    const bmcs = fc.oneof(
      any,
      fc.array(some({ type: any, mac: fc.oneof(any, fc.constant(MAC)), ip: any, password: any })),
    );
    const type = fc.oneof(any, fc.constantFrom("compute", "powershelf"));
    const entry = some({ type, info: some({ serial_number: any }), bmcs, nvos: some({ macs: any, user: any }) });

    fc.assert(
      fc.property(fc.array(entry), (entries) => problemsOf(...entries, "junk").length > 0),
      { seed: 1, numRuns: 500 },
    );
  });
});
