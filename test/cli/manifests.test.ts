import { mkdtempSync, rmSync, writeFileSync } from "node:fs";
import { tmpdir } from "node:os";
import { join } from "node:path";
import { afterAll, expect, it } from "vitest";
import { readDraft } from "../../console/start/draft.ts";
import { rackwright } from "./run.ts";
import { anOperation, scriptedApi } from "./scripted-api.ts";

const folder = mkdtempSync(join(tmpdir(), "manifests-"));
afterAll(() => rmSync(folder, { recursive: true }));

function file(name: string, text: string): string {
  writeFileSync(join(folder, name), text);
  return `@${join(folder, name)}`;
}

async function update(...flags: string[]) {
  const { api, seen } = await scriptedApi(() => ({ body: anOperation() }));
  const args = ["firmware", "update", "--rack", "r1", "--yes", "--no-wait", "--version", "nvswitch=1", ...flags];
  return { ...(await rackwright(args, { api })), seen };
}

it("sends a JSON file as an object, and a name as it is", async () => {
  const json = file("switch.json", '\ufeff{"Id": "a"}');
  const { seen } = await update("powershelf=2", "--manifest", `nvswitch=${json}`, "powershelf=shelf.fwpkg");
  expect(seen[0]?.body.firmware.manifests).toEqual({ nvswitch: { Id: "a" }, powershelf: "shelf.fwpkg" });
});

it.each([
  [`nvswitch=@${join(folder, "absent")}`, "cannot read"],
  [`nvswitch=${file("broken", '{"url": secret')}`, "is not valid JSON"],
  [`nvswitch=${file("list", "[1]")}`, "expected a JSON object"],
  [`nvswitch=${file("large", JSON.stringify({ a: "x".repeat(300_000) }))}`, "limit of 256 KB"],
  ["nvswitch=switch.json", "nvswitch=@switch.json"],
  ["powershelf=shelf.fwpkg", "needs a version for powershelf"],
  ["compute=tray.fwpkg", "takes no manifest"],
])("names the mistake in --manifest %s", async (flag, words) => {
  const { stderr, seen } = await update("--manifest", flag);
  expect(stderr).toContain("--manifest: ");
  expect(stderr).toContain(words);
  expect(stderr).not.toContain("secret");
  expect(seen).toEqual([]);
});

it("reads the console's field as JSON or as a name, and never half-pasted JSON as a name", () => {
  const read = (manifest: string) => {
    const text = { "firmware.versions.nvswitch": "1", "firmware.manifests.nvswitch": manifest };
    return readDraft({ action: "firmware_update", types: [], text }, { racks: ["r1"] });
  };
  expect(read(' {"Id": "a"} ').request?.firmware?.manifests?.nvswitch).toEqual({ Id: "a" });
  expect(read("a.fwpkg").request?.firmware?.manifests?.nvswitch).toBe("a.fwpkg");
  expect(Object.keys(read('{"Id": ').mistakes)).toEqual(["firmware.manifests.nvswitch"]);
});
