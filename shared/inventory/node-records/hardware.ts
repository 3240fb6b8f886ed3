import type { Machine } from "../../nico/records.ts";
import { discovery } from "../../nico/wire.ts";
import type { Hardware } from "../shapes/node-record.ts";

const MIB_IN = { m: 1, g: 1024, t: 1024 * 1024 };
const ARCHITECTURES: Partial<Record<discovery.CpuArchitecture, string>> = {
  [discovery.CpuArchitecture.AARCH64]: "aarch64",
  [discovery.CpuArchitecture.X86_64]: "x86_64",
};

const sum = (values: readonly number[]): number => values.reduce((total, value) => total + value, 0);

/** NICo passes on the driver's text, such as "189471 MiB". Its MB are binary too. */
function toMiB(text: string): number | undefined {
  const [, amount, unit] = /^(\d+(?:\.\d+)?) ?([mgt])i?b$/.exec(text.trim().toLowerCase()) ?? [];
  return unit ? Math.round(Number(amount) * MIB_IN[unit as keyof typeof MIB_IN]) : undefined;
}

/** Undefined until the host has booted NICo's discovery image and described itself. */
export function hardwareOf({ discoveryInfo: info, capabilities }: Machine): Hardware | undefined {
  if (!info || info.cpuInfo.length + info.memoryDevices.length + info.gpus.length === 0) return undefined;

  // NICo's order is not fixed, and another order must not look like a change.
  const cards = info.gpus.toSorted((a, b) => (a.pciBusId < b.pciBusId ? -1 : 1));
  const gpus: Hardware["gpus"] = [];
  const devices = cards.map(({ name: model, totalMemory, pciBusId, platformInfo }) => {
    const memoryMiB = toMiB(totalMemory);
    const named = capabilities?.gpu.find(({ name }) => name === model)?.vendor;
    const vendor = named || /\b(NVIDIA|AMD|Intel)\b/i.exec(model)?.[0] || "unknown";
    const alike = gpus.find((group) => group.model === model && group.memoryMiB === memoryMiB);
    const group = alike ?? { vendor, model, count: 0, memoryMiB };
    if (!alike) gpus.push(group);
    group.count++;
    return { pciBusId, moduleId: platformInfo?.moduleId, group: gpus.indexOf(group) };
  });
  const place = cards.find(({ platformInfo }) => platformInfo?.chassisSerial)?.platformInfo;
  const nvlink = place && { chassisSerial: place.chassisSerial, trayIndex: place.trayIndex, hostId: place.hostId };

  const [cpu] = info.cpuInfo;
  const architecture = (info.machineArch !== undefined && ARCHITECTURES[info.machineArch]) || "unknown";
  const sockets = sum(info.cpuInfo.map((each) => each.sockets));
  return {
    capacity: {
      // Cores and threads are those of one socket.
      cpu: sum(info.cpuInfo.map((each) => each.sockets * (each.threads || each.cores))),
      memoryMiB: sum(info.memoryDevices.map(({ sizeMb = 0 }) => sizeMb)),
      gpu: cards.length,
    },
    cpu: cpu ? { vendor: cpu.vendor, model: cpu.model, architecture, sockets } : null,
    gpus,
    topology: { nvlink, devices },
  };
}
