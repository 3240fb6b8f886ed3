// Sheds and their dry runs as lines of text.
import { kw, RATED, shedLeftText, shedScopeText, shedTitle, switchedOffByRack } from "../../client/power-words.ts";
import { ago } from "../../client/words.ts";
import type { ShedDryRunView, ShedView } from "../../shared/sheds/views.ts";
import { fields, section, stateWord, table } from "../frame/format.ts";
import { type Line, styled } from "../frame/text.ts";
import { someLines } from "../operations/describe.ts";

export function shedsTable(sheds: readonly ShedView[]): Line[] {
  if (sheds.length === 0) return ["No sheds."];
  const rows = table(sheds, {
    id: ({ id }) => id,
    feed: ({ feed }) => feed,
    to: ({ toKw }) => kw(toKw),
    state: ({ state }) => stateWord(state),
    left: shedLeftText,
    created: ({ createdAt }) => ago(createdAt),
    reason: ({ reason }) => reason,
  });
  return [...rows, "", RATED];
}

export function shedLines(shed: ShedView): Line[] {
  const { id, lifted } = shed;
  return [
    ...fields({
      Shed: id,
      Feed: shed.feed,
      To: kw(shed.toKw),
      State: stateWord(shed.state),
      "Left to shed": shedLeftText(shed),
      Why: shed.message,
      Reason: shed.reason,
      Override: shed.override?.reason,
      Requested: `${ago(shed.createdAt)} by ${shed.requestedBy}`,
      Operations: shed.operations.join(", "),
      Lifted: lifted && `${ago(lifted.at)} by ${lifted.by}`,
      "Restored as": shed.restoredAs,
    }),
    "",
    RATED,
    ...(lifted ? [] : [`The feed keeps this limit until: rackwright sheds lift ${id} [--restore]`]),
  ];
}

export function shedDryRunLines(dryRun: ShedDryRunView): Line[] {
  const { switchesOff, components, tenants } = dryRun;
  const racks = switchedOffByRack(dryRun).map((each) => [styled("bold", each.rack), ` ${kw(each.kw)}: ${each.names}`]);
  const heading = switchesOff.length < components ? `The first ${switchesOff.length} to go off` : "To go off";
  return [
    styled("bold", `Dry run: ${shedTitle(dryRun)}`),
    ...fields({
      Load: `${kw(dryRun.beforeKw)} now, ${kw(dryRun.afterKw)} after. ${RATED}`,
      "Forces off": tenants > 0 ? styled("red", shedScopeText(dryRun)) : shedScopeText(dryRun),
    }),
    ...section(heading, someLines(racks, "see them with --dry-run --json")),
    ...section("Warnings", dryRun.warnings),
  ];
}
