import { SITE_FABRIC_PREFIX } from "../site/tenancy.ts";
import { MAX_FIND_BY_IDS } from "./arguments.ts";
import { EVERY_SERVICE, type Rpcs } from "./call.ts";

export const versionRpcs: Rpcs = {
  version: {
    allow: [...EVERY_SERVICE, "anonymous"],
    handle: ({ displayConfig }, { site }) => ({
      buildVersion: `simulator-${site.config.core}`,
      runtimeConfig: displayConfig
        ? {
            sitename: "simulator",
            maxFindByIds: MAX_FIND_BY_IDS,
            maxConcurrentMachineUpdates: site.config.updateSlots,
            machineUpdateRuntimeInterval: BigInt(Math.ceil(site.timings.updatePass / 1000)),
            autoHostFirmwareUpdate: site.flags.has("site_auto_update"),
            siteFabricPrefixes: [SITE_FABRIC_PREFIX],
          }
        : undefined,
    }),
  },
};
