import { BMC_USER, MODELS, NVOS_USER } from "./site/catalogue.ts";
import type { Device, DeviceType, Rack } from "./site/model.ts";

const RACKS_PER_ROW = 10;

interface Info {
  name: string;
  manufacturer: string;
  model: string;
  serial_number: string;
}

export interface ManifestComponent {
  type: DeviceType;
  info: Info;
  position: { slot_id: number; tray_index: number; host_id: number };
  bmcs: [{ type: "host"; mac: string; user: string; password: string }];
  nvos?: { macs: string[]; user: string; password: string };
}

/** Flow's rack JSON, with the labels and NVOS logins that Rackwright adds to it. */
export interface RackManifest {
  info: Info;
  location: { region: string; datacenter: string; room: string; position: string };
  labels: Record<string, string>;
  components: ManifestComponent[];
}

export function manifestOf(rack: Rack): RackManifest {
  const row = `row${Math.ceil(rack.number / RACKS_PER_ROW)}`;
  return {
    info: { name: rack.name, manufacturer: "NVIDIA", model: "GB200 NVL72", serial_number: `RACK-${rack.name}` },
    location: { region: "local", datacenter: "simulator", room: "hall1", position: `${row}-${rack.name}` },
    labels: { row },
    components: rack.devices.flatMap(componentOf).sort((a, b) => a.position.slot_id - b.position.slot_id),
  };
}

function componentOf(device: Device): ManifestComponent[] {
  const { type, nvos, plannedSlot } = device;
  if (plannedSlot === undefined) return [];
  const { manufacturer, model } = MODELS[type];
  return [
    {
      type,
      info: { name: device.name, manufacturer, model, serial_number: device.serial },
      position: { slot_id: plannedSlot, tray_index: device.trayIndex, host_id: 1 },
      bmcs: [{ type: "host", mac: device.mac, user: BMC_USER, password: device.password }],
      ...(nvos && { nvos: { macs: [nvos.mac], user: NVOS_USER, password: nvos.password } }),
    },
  ];
}
