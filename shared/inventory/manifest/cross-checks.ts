// What depends on several fields, and what NICo would refuse only at ingestion. These run on a manifest that may have
// other mistakes, so any value here can be of the wrong type.
import { isManagedType, managedTypeSchema, traitsOf } from "../../hardware/types.ts";
import { normaliseMac } from "../names.ts";
import type { ManifestComponent } from "./component.ts";
import type { FieldNote } from "./field-errors.ts";
import { TRAY_FIELDS } from "./nico-fields.ts";

type Path = FieldNote["path"];
type Bmc = NonNullable<ManifestComponent["bmcs"]>[number];

/** The widths of NICo's columns. */
const LONGEST = { serial: 32, bmcUser: 16, nvosLogin: 64 };
const TRAY_SERIAL = /^[A-Za-z0-9_-]{4,}$/;

const entriesOf = <T>(list: readonly T[] | undefined): [number, T][] =>
  Array.isArray(list) ? [...list.entries()] : [];

/** The BMC whose MAC is the component's id. */
export const isHostBmc = (bmc: Bmc): boolean => (bmc?.type ?? "host") === "host";

/** Every valid MAC of a component, normalised, with its path in the component. */
export function macsOf(component: ManifestComponent): { mac: string; path: Path }[] {
  return [
    ...entriesOf(component?.bmcs).map(([index, bmc]) => ({ mac: bmc?.mac, path: ["bmcs", index, "mac"] })),
    ...entriesOf(component?.nvos?.macs).map(([index, mac]) => ({ mac, path: ["nvos", "macs", index] })),
  ].flatMap(({ mac: given, path }) => {
    const mac = typeof given === "string" && normaliseMac(given);
    return mac ? [{ mac, path }] : [];
  });
}

function* againstNico(component: ManifestComponent): Generator<FieldNote> {
  const [host, secondHost] = entriesOf(component?.bmcs).filter(([, bmc]) => isHostBmc(bmc));
  if (secondHost) {
    const message = "is a second host BMC. Give it the type dpu, or list each host as a component of its own";
    yield { path: ["bmcs", secondHost[0]], message };
  }
  const type = managedTypeSchema.safeParse(component?.type).data;
  if (!type || !host) return;

  const { serials, longestBmcPassword, hasNvos, carriesTenants } = traitsOf(type);
  const [index, bmc] = host;
  const serial = component.info?.serial_number;
  const serialPath = ["info", "serial_number"];
  if (serial === undefined) yield { path: serialPath, message: `is required, because NICo registers a ${type} by it` };
  if (serials === "plain" && typeof serial === "string" && !TRAY_SERIAL.test(serial)) {
    yield { path: serialPath, message: 'NICo takes only 4 to 32 letters, digits, "_" and "-" for a compute tray' };
  }
  const widths: [Path, unknown, number][] = [
    [serialPath, serial, LONGEST.serial],
    [["bmcs", index, "user"], bmc?.user, LONGEST.bmcUser],
    [["bmcs", index, "password"], bmc?.password, longestBmcPassword],
    [["nvos", "user"], component.nvos?.user, LONGEST.nvosLogin],
    [["nvos", "password"], component.nvos?.password, LONGEST.nvosLogin],
  ];
  for (const [path, value, longest] of widths) {
    if (typeof value === "string" && [...value].length > longest) {
      yield { path, message: `NICo stores ${longest} characters at most for a ${type}` };
    }
  }
  if (!hasNvos && (component.nvos?.macs?.length || component.nvos?.user || component.nvos?.password)) {
    yield { path: ["nvos"], message: "only an nvswitch has NVOS" };
  }
  for (const name of TRAY_FIELDS.filter((name) => !carriesTenants && component.nico?.[name] !== undefined)) {
    yield { path: ["nico", name], message: `NICo has no ${name} for a ${type}` };
  }
  if (component.nico?.nvos_ip_address && component.nvos?.macs?.length !== 1) {
    yield {
      path: ["nico", "nvos_ip_address"],
      message: "NICo takes an nvos_ip_address only with exactly one NVOS MAC",
    };
  }
}

/** What must be unique in a rack, by the words that a message names it in. */
function* uniqueValues(component: ManifestComponent): Generator<{ what: string; path: Path }> {
  for (const { mac, path } of macsOf(component)) yield { what: `the MAC ${mac}`, path };
  for (const [index, bmc] of entriesOf(component?.bmcs)) {
    if (typeof bmc?.ip === "string" && /^[\d.]+\.\d+$|^[\da-f:]*:[\da-f:]*:[\da-f]*$/i.test(bmc.ip)) {
      yield { what: `the address ${bmc.ip}`, path: ["bmcs", index, "ip"] };
    }
  }
}

export function crossCheck(components: readonly ManifestComponent[]): FieldNote[] {
  const problems: FieldNote[] = [];
  const owners = new Map<string, string>();
  const shelfSerials = new Map<string, string>();
  for (const [index, component] of components.entries()) {
    const report = ({ path, message }: FieldNote): void => {
      problems.push({ path: ["components", index, ...path], message });
    };
    const self = `components[${index}]`;
    for (const problem of againstNico(component)) report(problem);
    for (const { what, path } of uniqueValues(component)) {
      if (owners.has(what)) report({ path, message: `${what} is also in ${owners.get(what)}` });
      else owners.set(what, self);
    }

    const isUnique = isManagedType(component?.type) && traitsOf(component.type).serials === "unique";
    const serial = isUnique ? component.info?.serial_number : undefined;
    if (serial && shelfSerials.has(serial)) {
      const message = `is also the serial of ${shelfSerials.get(serial)}, and NICo creates only one shelf for a serial`;
      report({ path: ["info", "serial_number"], message });
    } else if (serial) shelfSerials.set(serial, self);
  }
  return problems;
}
