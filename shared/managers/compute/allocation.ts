import { lacksAdmin } from "../../nico/admin-identity.ts";
import type { NicoClient } from "../../nico/client.ts";

/**
 * A host that has just been allocated reads Ready until NICo's next pass. Under a mark, which bars any later
 * allocation, this answer is final. It is undefined without a second identity that NICo accepts.
 */
export async function isAllocated(nico: NicoClient, machineId: string): Promise<boolean | undefined> {
  if (!nico.hasSecondIdentity) return undefined;
  try {
    return await nico.hasInstance(machineId);
  } catch (error) {
    if (lacksAdmin(error)) return undefined;
    throw error;
  }
}
