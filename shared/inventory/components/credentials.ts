// A rack's passwords wait in one secret, from its import until NICo has them.
import { z } from "zod";
import type { Expectation } from "../../managers/component.ts";
import type { Ports, Secrets } from "../../platform/ports.ts";
import { rackSecretName } from "../keys.ts";
import { withRackLease } from "../racks/rack-lease.ts";
import { type Component, type InventoryPorts, listComponents, updateComponent } from "./components.ts";

const passwordsSchema = z.record(z.string(), z.object({ bmc: z.string().optional(), nvos: z.string().optional() }));
/** By component id. */
export type RackPasswords = z.infer<typeof passwordsSchema>;
export type Passwords = RackPasswords[string];

export async function readPasswords(secrets: Secrets, rack: string): Promise<RackPasswords> {
  const text = await secrets.get(rackSecretName(rack));
  try {
    return passwordsSchema.parse(JSON.parse(text ?? "{}"));
  } catch {
    // The parser's own message would quote the secret.
    throw new Error(`The secret ${rackSecretName(rack)} is not as an import wrote it. Delete it and import again.`);
  }
}

/** Only under the rack's lease. */
export function writePasswords(secrets: Secrets, rack: string, passwords: RackPasswords): Promise<void> {
  const name = rackSecretName(rack);
  return Object.keys(passwords).length > 0 ? secrets.put(name, JSON.stringify(passwords)) : secrets.delete(name);
}

/** What to register with NICo. It has passwords for as long as the rack's secret does: never log or store it. */
export async function getExpectation(ports: Pick<Ports, "secrets">, component: Component): Promise<Expectation> {
  const { id, rack, name, serial, bmcUser, declaredBmcIp, nvos } = component;
  const passwords = (await readPasswords(ports.secrets, rack))[id];
  return {
    id,
    rack,
    name,
    serial,
    bmcUser,
    bmcPassword: passwords?.bmc,
    bmcIp: declaredBmcIp,
    nvos: nvos && { ...nvos, password: passwords?.nvos },
    description: component.description,
    nico: component.nico,
  };
}

/** Pass the record that `getExpectation` was given: a password imported since then has not reached NICo. */
export async function markRegistered(ports: InventoryPorts, component: Component): Promise<void> {
  await updateComponent(ports, component.rack, component.id, (current) =>
    current.loginVersion === component.loginVersion ? { ...current, registered: true } : current,
  );
}

/** Deletes the rack's secret once NICo has every password in it. Repeatable; it throws while an import runs long. */
export async function forgetPasswordsIfRegistered(
  ports: InventoryPorts & Pick<Ports, "secrets">,
  rack: string,
): Promise<void> {
  const isSpent = async (): Promise<boolean> => {
    const passwords = await readPasswords(ports.secrets, rack);
    if (Object.keys(passwords).length === 0) return false;
    return (await listComponents(ports.store, rack)).every(({ id, registered }) => registered || !passwords[id]);
  };
  if (!(await isSpent())) return;
  await withRackLease(ports, rack, async (stillHeld) => {
    if (!(await isSpent())) return;
    stillHeld();
    await writePasswords(ports.secrets, rack, {});
  });
}
