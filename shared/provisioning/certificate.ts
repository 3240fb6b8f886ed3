// The SiteAgent certificate is watched from here, because the health function may not read it.
import { daysLeft, expiresSoon, readCertificate } from "../health/conditions/certificate.ts";
import { toTimestamp } from "../platform/clock.ts";
import type { ProvisioningPorts } from "./ports.ts";

export const CERTIFICATE_DAYS_LEFT = "ProvisioningCertificateDaysLeft";

const SECRET = "nico/site-agent";

/** One that cannot be read has no days left. */
export async function watchCertificate({ secrets, clock, log }: ProvisioningPorts): Promise<void> {
  const certificate = await readCertificate(secrets, SECRET).catch(() => undefined);
  log.metric(CERTIFICATE_DAYS_LEFT, certificate ? daysLeft(certificate.validTo, clock.now()) : 0);
}

/** One that cannot be read fails every call to NICo, which says why. */
export async function certificateWarnings({ secrets, clock }: ProvisioningPorts): Promise<string[]> {
  const { validTo } = await readCertificate(secrets, SECRET).catch(() => ({ validTo: undefined }));
  if (validTo === undefined || !expiresSoon(validTo, clock.now())) return [];
  const when = `${validTo > clock.now() ? "expires" : "expired"} at ${toTimestamp(validTo)}`;
  return [`Provisioning's certificate for NICo ${when}. Put a new one in the stack's ${SECRET} secret`];
}
