import {
  CircleHelp,
  Download,
  Droplets,
  Hand,
  History,
  LoaderCircle,
  Lock,
  Power,
  PowerOff,
  TriangleAlert,
  User,
  WifiOff,
} from "lucide-react";
import type { ReactNode } from "react";
import type { ComponentView } from "../../shared/api/components/views.ts";
import type { ComponentType } from "../../shared/hardware/types.ts";
import { type Appearance, Badge } from "./badge.tsx";

export const TYPE_NAMES: Record<ComponentType, string> = {
  compute: "Compute tray",
  nvswitch: "NVLink switch",
  powershelf: "Power shelf",
  torswitch: "Top-of-rack switch",
  ums: "Management unit",
  cdu: "Coolant unit",
};

const POWER_APPEARANCES: Record<ComponentView["power"]["observed"], Appearance> = {
  on: { tone: "good", Icon: Power },
  off: { tone: "idle", Icon: PowerOff },
  changing: { tone: "busy", Icon: LoaderCircle },
  unknown: { tone: "warn", Icon: CircleHelp },
};

export function PowerBadge({ power: { observed, silent } }: Pick<ComponentView, "power">): ReactNode {
  // A silent BMC's last reading must not pass for the present.
  if (!silent || observed === "unknown") return <Badge {...POWER_APPEARANCES[observed]}>{observed}</Badge>;
  return (
    <Badge tone="warn" Icon={CircleHelp}>
      was {observed}
    </Badge>
  );
}

/** The wanted version of each part that has another. */
export function wantedVersions({ firmware, desiredFirmware }: ComponentView): Record<string, string> {
  return Object.fromEntries(
    Object.entries(desiredFirmware ?? {}).filter(([part, version]) => firmware[part] !== version),
  );
}

export function Flags({ component }: { component: ComponentView }): ReactNode {
  const { id, leak, hold, tenant, flashing, power, health } = component;
  const isOutdated = !flashing && Object.keys(wantedVersions(component)).length > 0;
  const flags: [shown: unknown, text: string, appearance: Appearance][] = [
    [leak?.origin === id, "leak", { tone: "alarm", Icon: Droplets }],
    [leak && leak.origin !== id, "leak latch", { tone: "bad", Icon: Lock }],
    [power.silent, "silent", { tone: "bad", Icon: WifiOff }],
    [health.state === "unhealthy", "unhealthy", { tone: "bad", Icon: TriangleAlert }],
    [isOutdated, "outdated", { tone: "idle", Icon: History }],
    [hold, "held", { tone: "warn", Icon: Hand }],
    [tenant === "assigned", "tenant", { tone: "busy", Icon: User }],
    [flashing, "flashing", { tone: "busy", Icon: Download }],
  ];
  return flags
    .filter(([shown]) => shown)
    .map(([, text, appearance]) => (
      <Badge key={text} {...appearance}>
        {text}
      </Badge>
    ));
}
