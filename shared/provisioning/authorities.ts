// k3s takes the authorities that it finds at its first start. Making them here lets a kubeconfig be issued without
// ever reaching a host.
import { z } from "zod";
import type { Secrets } from "../platform/ports.ts";
import type { ProvisioningPorts } from "./ports.ts";
import { issue } from "./x509.ts";

/** As long as k3s's own. */
const LIFE_MS = 3650 * 24 * 3_600_000;
/** For a host whose clock is behind. */
export const BACKDATED_MS = 24 * 3_600_000;

const pairSchema = z.object({ cert: z.string(), key: z.string() });
const authoritiesSchema = z.object({ server: pairSchema, client: pairSchema });
export type Authorities = z.infer<typeof authoritiesSchema>;

export async function readAuthorities(secrets: Secrets, name: string): Promise<Authorities | undefined> {
  const text = await secrets.get(name);
  try {
    return authoritiesSchema.parse(JSON.parse(text ?? ""));
  } catch {
    // Absent or overwritten. The parser's message would quote it.
    return undefined;
  }
}

/** Only the holder of the set's lease may call this, and only while no server has them. */
export async function ensureAuthorities({ secrets, clock }: ProvisioningPorts, name: string): Promise<void> {
  if (await readAuthorities(secrets, name)) return;
  const period = { from: clock.now() - BACKDATED_MS, to: clock.now() + LIFE_MS };
  const [server, client] = ["server", "client"].map((side) => issue({ name: `rackwright-${side}-ca`, ...period }));
  await secrets.put(name, JSON.stringify({ server, client }));
}
