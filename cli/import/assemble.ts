// From what the files say and what is stored, to one checked manifest for each rack. Pure.

import type { ManifestComponent } from "../../shared/inventory/manifest/component.ts";
import { isHostBmc, macsOf } from "../../shared/inventory/manifest/cross-checks.ts";
import { type FieldNote, fieldsOf } from "../../shared/inventory/manifest/field-errors.ts";
import { type Manifest, manifestSchema } from "../../shared/inventory/manifest/schema.ts";
import { isRackName, rackNameSchema } from "../../shared/inventory/names.ts";
import { componentCells } from "./columns.ts";
import { identityOf, indexStored, rowsToDraft } from "./rows-to-draft.ts";
import type { Draft, Finding, Row, Sources } from "./sources.ts";

/** A rack that is ready to be sent. */
export interface RackImport extends Pick<Draft, "name" | "where"> {
  manifest: Manifest;
  /** Racks of the same import that it takes components from. */
  takeFrom: string[];
  /** Its components that another rack of the same import takes. */
  leaving: string[];
}

type Stored = ReadonlyMap<string, Manifest>;
/** Which of a rack's stored components stay although the files leave them out. */
type Keeps = (component: ManifestComponent) => boolean;

const rackOf = ({ cells }: Row): string => cells.rack?.trim() ?? "";
const hostMac = ({ bmcs }: ManifestComponent): string | undefined => bmcs?.find(isHostBmc)?.mac;

export function rackNamesIn({ drafts, rows }: Sources): string[] {
  return [...new Set([...drafts.map(({ name }) => name), ...rows.map(rackOf)])].filter(isRackName);
}

/** A message about a manifest, in the terms of the file that it came from. */
export function locate({ where }: Pick<Draft, "where">, { path, message }: FieldNote): Finding {
  const inFile = message.replace(/components\[(\d+)\]/g, (_, index) => where(["components", Number(index)]));
  return { where: where(path), message: inFile };
}

function nameProblem(name: string): string | undefined {
  return name === ""
    ? "is required. Name the rack, or pass --rack"
    : rackNameSchema.safeParse(name).error?.issues[0]?.message;
}

function collectDrafts(sources: Sources, stored: Stored, merge: boolean, problems: Finding[]): [Draft, Keeps][] {
  const byRack = new Map<string, [Row, ...Row[]]>();
  for (const row of sources.rows) {
    const message = nameProblem(rackOf(row));
    if (message) problems.push({ where: row.where("rack"), message });
    // A row without a rack is still checked, alone.
    const key = message ? row.where() : rackOf(row);
    if (!byRack.get(key)?.push(row)) byRack.set(key, [row]);
  }
  for (const { name, where } of sources.drafts) {
    const message = nameProblem(name);
    if (message)
      problems.push({ where: where(["info", "name"]), message: message + (name && ". Pass --rack to rename it") });
  }

  const storedCells = indexStored(stored);
  return [
    ...sources.drafts.map((draft): [Draft, Keeps] => [draft, () => merge]),
    ...[...byRack].map(([key, rows]): [Draft, Keeps] => [
      rowsToDraft(isRackName(key) ? key : "", rows, { stored: stored.get(key), storedCells }, problems),
      ({ type }) => merge || rows.every(({ onlyType }) => onlyType && onlyType !== type),
    ]),
  ];
}

/** Also reads drafts that have other mistakes, so that one attempt shows them all. */
function findRepeats(drafts: readonly Draft[]): Finding[] {
  const problems: Finding[] = [];
  const racks = new Map<string, Draft>();
  const macs = new Map<string, { draft: Draft; index: number }>();
  for (const draft of drafts.filter(({ name }) => name !== "")) {
    const twin = racks.get(draft.name.toLowerCase());
    if (twin) {
      const as = twin.name === draft.name ? "" : ` as ${twin.name}`;
      const message = `rack ${draft.name} is also described${as} at ${twin.where(["info", "name"])}`;
      problems.push({ where: draft.where(["info", "name"]), message });
      continue;
    }
    racks.set(draft.name.toLowerCase(), draft);

    const { components } = draft.manifest;
    for (const [index, component] of (Array.isArray(components) ? components : []).entries()) {
      for (const { mac, path } of macsOf(component)) {
        const first = macs.get(mac) ?? { draft, index };
        macs.set(mac, first);
        if (first.draft === draft) continue;
        const message = `the MAC ${mac} is also in rack ${first.draft.name}, at ${first.draft.where(["components", first.index])}`;
        problems.push({ where: draft.where(["components", index, ...path]), message });
      }
    }
  }
  return problems;
}

function check(draft: Draft, manifest: unknown, problems: Finding[]): Manifest | undefined {
  const { data, error } = manifestSchema.safeParse(manifest);
  if (error) problems.push(...fieldsOf(error).map((field) => locate(draft, field)));
  return data;
}

/** Stored components that stay: not listed anywhere, and in a slot that nothing listed takes. */
function keptComponents(
  listed: Manifest,
  stored: Manifest | undefined,
  keeps: Keeps,
  homes: Map<string, string>,
): ManifestComponent[] {
  const identities = new Set(listed.components.map((component) => identityOf(componentCells(component))));
  const isReplaced = ({ type, position }: ManifestComponent): boolean =>
    position?.slot_id !== undefined &&
    listed.components.some(
      ({ type: otherType, position: other }) =>
        otherType === type &&
        other?.slot_id === position.slot_id &&
        (other?.host_id ?? position.host_id) === position.host_id,
    );
  return (stored?.components ?? [])
    .filter(keeps)
    .filter((component) => !identities.has(identityOf(componentCells(component))))
    .filter((component) => !homes.has(hostMac(component) ?? "") && !isReplaced(component));
}

/** The rack that the files put each MAC in. */
function findHomes(drafts: readonly Draft[]): Map<string, string> {
  const listed = drafts.flatMap(({ name, manifest: { components } }) =>
    (Array.isArray(components) ? components : []).flatMap(macsOf).map(({ mac }) => [mac, name] as const),
  );
  return new Map(listed);
}

/** `merge` keeps the stored components that the files leave out. */
export function assemble(
  sources: Sources,
  stored: Stored,
  merge = false,
): { racks: RackImport[]; problems: Finding[] } {
  const problems = [...sources.problems];
  const collected = collectDrafts(sources, stored, merge, problems);
  const drafts = collected.map(([draft]) => draft);
  const homes = findHomes(drafts);
  const moves = [...stored].flatMap(([from, { components }]) =>
    components.flatMap((component) => {
      const mac = hostMac(component) ?? "";
      const to = homes.get(mac);
      return to && to !== from ? [{ mac, from, to }] : [];
    }),
  );

  const racks = collected.flatMap(([draft, keeps]): RackImport[] => {
    const { name, where } = draft;
    const listed = check(draft, draft.manifest, problems);
    if (!listed || !isRackName(name)) return [];
    const kept = keptComponents(listed, stored.get(name), keeps, homes);
    const manifest =
      kept.length > 0 ? check(draft, { ...listed, components: [...listed.components, ...kept] }, problems) : listed;
    const takeFrom = [...new Set(moves.filter(({ to }) => to === name).map(({ from }) => from))];
    const leaving = moves.filter(({ from }) => from === name).map(({ mac }) => mac);
    return manifest ? [{ name, where, manifest, takeFrom, leaving }] : [];
  });
  return { racks, problems: [...problems, ...findRepeats(drafts)] };
}
