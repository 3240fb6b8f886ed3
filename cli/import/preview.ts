// What an import would do, and what is wrong with its files, as text.

import { plural } from "../../client/words.ts";
import type { AdoptionPage } from "../../shared/inventory/adopt/views.ts";
import type { ComponentChange, FieldChange, ImportResult } from "../../shared/inventory/import/result.ts";
import { aligned, indented, section } from "../frame/format.ts";
import { type Line, type Style, styled } from "../frame/text.ts";
import type { Finding } from "./sources.ts";

const NAMES_SHOWN = 4;
/** Up to this many additions to a rack are listed one by one. */
const ADDITIONS_SHOWN = 5;

const ACTIONS: Record<ComponentChange["action"], [word: string, style: Style]> = {
  add: ["add", "green"],
  replace: ["replace", "yellow"],
  update: ["update", "yellow"],
  remove: ["remove", "red"],
  move_in: ["move in", "cyan"],
  move_out: ["move out", "cyan"],
};

export const findingText = ({ where, message }: Finding): string => `${where}: ${message}`;

export function someOf(names: readonly string[]): string {
  const more = names.length - NAMES_SHOWN;
  return names.slice(0, NAMES_SHOWN).join(", ") + (more > 0 ? ` and ${more} more` : "");
}

function fieldText({ field, from, to }: FieldChange): string {
  return from === null && to === null ? `new ${field}` : `${field}: ${from ?? "(none)"} -> ${to ?? "(none)"}`;
}

function changeRow({ action, type, name, id, slot, fields, replaces, from }: ComponentChange): Line[] {
  const [word, style] = ACTIONS[action];
  const details = [
    slot !== null && `slot ${slot}`,
    replaces && `in place of ${replaces.id} (${replaces.serial})`,
    from && `from ${from}`,
    ...fields.map(fieldText),
  ];
  return [styled(style, word), type, name, id, details.filter(Boolean).join(", ") || " "];
}

function countsText(changes: readonly ComponentChange[]): string {
  const types = [...new Set(changes.map(({ type }) => type))].sort();
  const counts = types.map((type) => `${changes.filter((change) => change.type === type).length} ${type}`);
  return plural(changes.length, "component") + (counts.length > 0 ? ` (${counts.join(", ")})` : "");
}

function rackLines({ name, outcome, fields, changes }: ImportResult): Line[] {
  const additions = changes.filter(({ action }) => action === "add");
  const summed = outcome === "created" || additions.length > ADDITIONS_SHOWN;
  const listed = summed ? changes.filter(({ action }) => action !== "add") : changes;
  const heading =
    outcome === "created" ? `new rack, ${countsText(outcome === "created" ? changes : additions)}` : "changes";
  return [
    [styled("bold", name), `: ${heading}`],
    ...indented([
      ...fields.map(fieldText),
      ...(summed && outcome !== "created" ? [[styled("green", "add"), ` ${countsText(additions)}`]] : []),
      ...aligned(listed.map(changeRow)),
    ]),
  ];
}

/** One line for each kind of warning, however many racks have it. */
function warningLines(results: readonly ImportResult[]): string[] {
  const byMessage = new Map<string, string[]>();
  for (const { name, warnings } of results) {
    for (const { message, components } of warnings) {
      const all = byMessage.get(message) ?? [];
      all.push(...components.map((id) => `${id} in ${name}`));
      byMessage.set(message, all);
    }
  }
  return [...byMessage].map(([message, all]) => `${message}. ${plural(all.length, "component")}: ${someOf(all)}`);
}

export function previewLines(results: readonly ImportResult[], notes: readonly Finding[]): Line[] {
  const same = results.filter(({ outcome }) => outcome === "unchanged").map(({ name }) => name);
  return [
    ...results.filter(({ outcome }) => outcome !== "unchanged").flatMap(rackLines),
    ...(same.length > 0 ? [`${someOf(same)}: unchanged`] : []),
    ...section("Warnings", [...notes.map(findingText), ...warningLines(results)]),
  ];
}

export function leakLines({ items, leakResponse }: AdoptionPage): Line[] {
  const effect = leakResponse === "shutdown" ? "would shut down" : "would latch, without shutting down,";
  const lines = items.flatMap(({ name, leaks }) =>
    leaks.map(({ origin, covers }) => {
      const cause = origin ? `the leak in ${origin.name} (${origin.id})` : "a leak of the whole rack";
      const names = covers.map((covered) => covered.name).join(", ");
      return styled("red", `${name}: ${cause} ${effect} ${plural(covers.length, "component")}: ${names}`);
    }),
  );
  return lines.length > 0 ? section("Standing leak alerts", lines) : ["", "NICo reports no leak in these racks."];
}

export function totalsText(results: readonly ImportResult[]): string {
  const count = (wanted: ImportResult["outcome"]): number => results.filter(({ outcome }) => outcome === wanted).length;
  return `${plural(count("created"), "rack")} created, ${count("updated")} updated, ${count("unchanged")} unchanged`;
}
