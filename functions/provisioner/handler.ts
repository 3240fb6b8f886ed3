import { z } from "zod";
import { watchCertificate } from "../../shared/provisioning/certificate.ts";
import { driveSet, sweepProvisioning } from "../../shared/provisioning/run/drive.ts";
import { lambdaHandler } from "../runtime.ts";
import { connectSite } from "../site.ts";

const site = connectSite({ identity: "site-agent" });

/** A set's event names it. The schedule's has an empty detail. */
const wakeUpSchema = z.object({ detail: z.object({ name: z.string().optional() }) });

export const handler = lambdaHandler(async (event: unknown) => {
  const { name } = wakeUpSchema.parse(event).detail;
  if (name !== undefined) return driveSet(site, name);
  await watchCertificate(site);
  const failed = await sweepProvisioning(site);
  if (failed > 0) throw new Error(`${failed} of the unfinished items could not be resumed`);
});
