import { hasTenant } from "../site/ingestion.ts";
import { lookUp } from "./arguments.ts";
import type { Rpcs } from "./call.ts";
import { instanceRpcs } from "./instances.ts";

const stored = instanceRpcs.findInstanceByMachineID;
if (!stored || !("handle" in stored)) throw new Error("FindInstanceByMachineID is not simulated");

/** A tenant that a fault has put on a host has no stored instance, and NICo would show one. */
export const allocationRpcs: Rpcs = {
  findInstanceByMachineID: {
    allow: stored.allow,
    handle(machineId, context) {
      const reply = stored.handle(machineId, context);
      const machine = lookUp(context, "compute", machineId.id);
      return !reply.instances?.length && machine && hasTenant(machine) ? { instances: [{ machineId }] } : reply;
    },
  },
};
