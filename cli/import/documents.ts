// JSON and YAML: one manifest, a list of them, or NICo's expected lists.
import { formatPath } from "../../shared/platform/errors.ts";
import { readJson } from "../../shared/platform/json.ts";
import { readYaml, type YamlOptions } from "../../shared/platform/yaml.ts";
import { isExpectedList, readExpectedLists } from "./expected-lists.ts";
import { type Draft, isRecord, joinSources, noSources, onlyProblem, type Sources } from "./sources.ts";

/** Every scalar stays text: a serial such as 0012 or 1e10 must not become a number. The limits fit 2,000 racks. */
const YAML_OPTIONS: YamlOptions = {
  schema: "failsafe",
  customTags: ["null"],
  mostTokens: 5_000_000,
  mostRepeatedMb: 8,
};

function readManifest(file: string, manifest: unknown, prefix: number[], rack?: string): Sources {
  const where: Draft["where"] = (path) => `${file} ${formatPath([...prefix, ...path])}`.trimEnd();
  if (!isRecord(manifest)) return onlyProblem(where([]), "expected a rack manifest, or NICo's expected_machines");
  if (isExpectedList(manifest)) return readExpectedLists(where([]), manifest, rack);

  const info = manifest.info || {};
  const given = isRecord(info) && ["string", "number"].includes(typeof info.name) ? String(info.name).trim() : "";
  const name = rack ?? given;
  const named = isRecord(info) ? { ...manifest, info: { ...info, name: name || undefined } } : manifest;
  return { ...noSources(), drafts: [{ name, manifest: named, where }] };
}

function readValues(file: string, values: unknown[], rack?: string): Sources {
  const manifests = values.filter((value) => value !== null).flat();
  if (manifests.length === 0) return onlyProblem(file, "holds no rack");
  const isList = manifests.length > 1 || Array.isArray(values[0]);
  return joinSources(manifests.map((manifest, index) => readManifest(file, manifest, isList ? [index] : [], rack)));
}

export function readJsonRacks(file: string, text: string, { rack }: { rack?: string }): Sources {
  return readValues(file, text.trim() ? [readJson(text)] : [], rack);
}

export function readYamlRacks(file: string, text: string, { rack }: { rack?: string }): Sources {
  const values = readYaml(text, YAML_OPTIONS).map(({ value }) => value);
  return readValues(file, values, rack);
}
