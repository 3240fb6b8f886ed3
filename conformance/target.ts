// From a command line to a connected site: the user's own NICo, or a simulator behind the same gRPC and TLS.
import { createGrpcTransport } from "@connectrpc/connect-node";
import { Command, CommanderError } from "commander";
import { z } from "zod";
import { openNico } from "../local/site/nico.ts";
import { localSiteOptionsSchema } from "../local/site/options.ts";
import { NicoError } from "../shared/nico/errors.ts";
import { duration } from "../shared/platform/duration.ts";
import { parseInput, RequestError } from "../shared/platform/errors.ts";
import { Site, type Transports } from "./site.ts";

const SIMULATED_RACK = "r001";

const targetSchema = z
  .object({
    nico: z.string().optional(),
    certs: z.string().optional(),
    core: z.string().optional(),
    backend: z.string().optional(),
    allowChanges: z.boolean().default(false),
    rack: z.string().min(1).optional(),
    patience: duration.optional(),
  })
  .refine(({ allowChanges, rack }) => !allowChanges || rack, {
    path: ["rack"],
    error: "is needed with --allow-changes",
  })
  .refine(({ allowChanges, rack }) => !rack || allowChanges, { path: ["rack"], error: "needs --allow-changes" })
  .refine(({ nico, core, backend }) => !nico || !(core || backend), {
    path: ["nico"],
    error: "cannot go with --core or --backend, which choose a simulator",
  });

export type TargetOptions = z.input<typeof targetSchema>;

export function targetCommand(name: string, description: string): Command {
  return new Command(name)
    .description(description)
    .option("--nico <host:port>", "the Core to use; without it, the simulator")
    .option("--certs <folder>", "its certificates, as for `rackwright local`")
    .option("--allow-changes", "also send calls that change things. They disturb the test rack")
    .option("--rack <id>", "the test rack, by its id in NICo")
    .option("--patience <duration>", "how long to wait for hardware or one of NICo's loops (default: 30m)")
    .option("--core <generation>", "the simulator's Core: flat or nested")
    .option("--backend <backend>", "the simulator's component manager: nsm or rms")
    .option("--json", "print the results as JSON")
    .exitOverride();
}

export async function withSite<T>(options: TargetOptions, use: (site: Site) => Promise<T>): Promise<T> {
  const { nico, certs, core, backend, rack, patience } = parseInput(targetSchema, options);
  const link = await openNico(parseInput(localSiteOptionsSchema, { nico, certs, core, backend }));
  const { credentials: flow, siteAgent, admin } = link;
  const identities = { flow, siteAgent, admin, anonymous: { ca: flow.ca } };
  const transports: Transports = Object.fromEntries(
    Object.entries(identities).map(([identity, nodeOptions]) => [
      identity,
      nodeOptions && createGrpcTransport({ baseUrl: `https://${link.address}`, nodeOptions }),
    ]),
  );
  const defaults = link.simulator ? { testRack: SIMULATED_RACK, patience: 30_000 } : { patience: 30 * 60_000 };
  try {
    return await use(
      new Site({ transports, testRack: rack ?? defaults.testRack, patience: patience ?? defaults.patience }),
    );
  } finally {
    await link.close();
  }
}

/** Exits 2, with one line, when the arguments are wrong or the site cannot be reached. */
export async function runProgram(main: () => Promise<void>): Promise<void> {
  try {
    await main();
  } catch (error) {
    if (error instanceof RequestError || error instanceof NicoError) console.error(`error: ${error.message}`);
    else if (!(error instanceof CommanderError)) throw error;
    process.exitCode = error instanceof CommanderError && error.exitCode === 0 ? 0 : 2;
  }
}
