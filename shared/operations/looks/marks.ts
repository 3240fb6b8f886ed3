// Every tray hangs on the switches and shelves. Before one of those is disrupted, all the rack's trays are marked, so
// that NICo cannot hand one out between the worker's last tenant check and the end of the disruption.

import { carriesTenants } from "../../hardware/types.ts";
import { cause } from "../outcomes.ts";
import { type Ended, failed, type Look, refused, type Waiting, waiting } from "./look.ts";

export function keepTenantsOff(look: Look): Waiting | Ended | undefined {
  const unmarked = look.task.members.filter((member) => carriesTenants(member) && !member.marked);
  const [failure] = unmarked
    .filter(({ ending }) => !ending)
    .flatMap((tray) => tray.markRefusal ?? look.issue(tray, { kind: "mark" }) ?? []);
  if (failure?.code === "tenant_assigned") return refused(failure);
  if (failure) return failed(cause(failure.code, `New tenants could not be kept off the trays: ${failure.message}`));
  return unmarked.length > 0 ? waiting("queue", "keeping new tenants off the trays") : undefined;
}
