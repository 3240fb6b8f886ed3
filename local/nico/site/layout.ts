import { createHash, randomBytes } from "node:crypto";
import { BMC_USER, FIRMWARE, NVOS_USER } from "./catalogue.ts";
import { uuidFrom } from "./ids.ts";
import { createRecord } from "./ingestion.ts";
import type { Device, DeviceType, Rack } from "./model.ts";
import type { SiteState } from "./state.ts";

const KINDS = {
  compute: { name: "gpu", serial: "CT", octet: 0xc0 },
  nvswitch: { name: "switch", serial: "SW", octet: 0xd0 },
  powershelf: { name: "shelf", serial: "PS", octet: 0xe0 },
} as const;
const NVOS_OCTET = 0xf0;
const LOWEST_SLOT = 6;

/** Fills a rack like an NVL72, from the bottom: shelves, trays, the switches, more trays, more shelves. */
export function buildRack(site: SiteState, number: number): void {
  const { compute, nvswitch, powershelf } = site.config.rackShape;
  const running = site.config.state === "running" && number <= site.config.racks - site.config.newRacks;
  const rack: Rack = {
    name: `r${String(number).padStart(3, "0")}`,
    number,
    devices: [],
    // A rack without shelves is fed from elsewhere.
    bmcsUpAt: running || powershelf === 0 ? site.now : Number.POSITIVE_INFINITY,
    reports: new Map(),
  };
  site.racks.set(rack.name, rack);
  const [profile] = site.config.rackProfiles;
  if (running && profile && site.config.expectsRacks) site.expectedRacks.set(rack.name, profile);

  const lowerShelves = Math.ceil(powershelf / 2);
  const lowerTrays = Math.floor((compute * 8) / 18);
  const bands: [type: DeviceType, from: number, to: number, gapAbove: number][] = [
    ["powershelf", 0, lowerShelves, 1],
    ["compute", 0, lowerTrays, 0],
    ["nvswitch", 0, nvswitch, 0],
    ["compute", lowerTrays, compute, 1],
    ["powershelf", lowerShelves, powershelf, 0],
  ];
  let slot = LOWEST_SLOT;
  for (const [type, from, to, gapAbove] of bands) {
    for (let trayIndex = from; trayIndex < to; trayIndex++) {
      const device = addDevice(site, rack, type, trayIndex, slot++);
      if (running) putInService(site, device);
    }
    slot += gapAbove;
  }
}

/** Adds hardware that is off, on old firmware, and new to NICo. */
export function addDevice(site: SiteState, rack: Rack, type: DeviceType, trayIndex: number, slot: number): Device {
  const kind = KINDS[type];
  const unit = rack.devices.filter((other) => other.type === type).length + 1;
  const mac = macOf(rack, kind.octet, unit);
  const host = site.byMac.size + 1;
  const address = `${(host >> 16) & 255}.${(host >> 8) & 255}.${host & 255}`;
  const device: Device = {
    type,
    name: `${kind.name}${trayIndex + 1}-${rack.name}`,
    rack,
    mac,
    ip: `10.${address}`,
    serial: `${kind.serial}${String(rack.number).padStart(4, "0")}${String(unit).padStart(4, "0")}`,
    password: password(site, mac),
    nvos:
      type === "nvswitch"
        ? { mac: macOf(rack, NVOS_OCTET, unit), ip: `100.${address}`, password: password(site, `nvos ${mac}`) }
        : undefined,
    slot,
    trayIndex,
    plannedSlot: slot,
    present: true,
    leased: false,
    on: false,
    transition: undefined,
    interruptions: 0,
    firmware: FIRMWARE.old[type],
    flashing: false,
    // BMCs differ on this, so a rack has both sorts.
    flags: new Set(type === "compute" && unit % 3 === 0 ? ["refuses_redundant_power"] : []),
    parked: undefined,
    endpoint: undefined,
    record: undefined,
    host: undefined,
    updates: [],
  };
  rack.devices.push(device);
  site.byMac.set(mac, device);
  site.byIp.set(device.ip, device);
  site.changed(device);
  return device;
}

/** Makes a device registered, explored, ingested and on, with no time passing. */
export function putInService(site: SiteState, device: Device): void {
  const { mac, type, nvos } = device;
  site.expected[type].set(mac, {
    id: uuidFrom(mac),
    mac,
    user: BMC_USER,
    password: device.password,
    serial: device.serial,
    rackId: device.rack.name,
    metadata: { name: type === "powershelf" ? device.serial : device.name, description: "", labels: [] },
    paused: type === "compute" ? true : undefined,
    ...(nvos && { nvos: { macs: [nvos.mac], user: NVOS_USER, password: nvos.password } }),
  });
  device.on = type === "powershelf" || device.rack.bmcsUpAt <= site.now;
  device.leased = true;
  Object.assign(site.explorer.explore(device), { paused: false, accepted: true, preingestion: { step: "Complete" } });
  if (type === "compute" || site.config.createsSwitchesAndShelves) createRecord(site, device, "ready");
}

function macOf(rack: Rack, octet: number, unit: number): string {
  return [0x0a, rack.number >> 8, rack.number & 255, octet, unit >> 8, unit & 255]
    .map((byte) => byte.toString(16).padStart(2, "0"))
    .join(":");
}

function password(site: SiteState, account: string): string {
  const { seed } = site.config;
  const bytes = seed === undefined ? randomBytes(12) : createHash("sha256").update(`${seed} ${account}`).digest();
  return bytes.toString("base64", 0, 12).replace(/[+/]/g, "x");
}
