// The one place where secrets are put into a request. They go to NICo as user data, and nowhere else.
import type { MessageInitShape } from "@bufbuild/protobuf";
import type { NodeRecord } from "../../inventory/shapes/node-record.ts";
import { NicoError } from "../../nico/errors.ts";
import type { InstanceAllocationRequestSchema } from "../../nico/wire-forge.ts";
import { CLOUD_CONFIG, hostnameOf, renderCloudInit } from "../cloud-init.ts";
import { ensureToken, readVariables, tokenSecret } from "../secrets.ts";
import { type Instance, partitionOf } from "../set.ts";
import { ofKind, secretKey, segmentsOf } from "../spec.ts";
import { declared, metadataOf } from "./objects.ts";
import { type Run, WorkFailed } from "./run.ts";

export type Configuration = Pick<MessageInitShape<typeof InstanceAllocationRequestSchema>, "config" | "metadata">;

function secretMissing(what: string): never {
  throw new WorkFailed("secret_missing", `Secrets Manager no longer has ${what}`);
}

/** A database error can quote the row that it refused. */
function withoutUserData(error: unknown): never {
  if (!(error instanceof NicoError) || !error.message.includes(CLOUD_CONFIG)) throw error;
  const message = `${error.message.slice(0, error.message.indexOf(CLOUD_CONFIG))}[redacted]`;
  throw new NicoError(error.errorClass, error.code, message, error.status);
}

async function readTokens(run: Run, instances: readonly Instance[]): Promise<Map<string, string>> {
  const tokens = new Map<string, string>();
  for (const { resource, role, phase, sentAt } of instances) {
    if (role === "host" || tokens.has(resource)) continue;
    const name = tokenSecret(run.set, resource);
    if (role === "server" && phase === "planned" && sentAt === undefined) {
      await run.save({});
      await ensureToken(run.ports.secrets, name);
    }
    tokens.set(resource, (await run.ports.secrets.get(name)) ?? secretMissing(`the token of ${resource}, ${name}`));
  }
  return tokens;
}

/** Reads the secrets that these instances need. The result calls `send` with the configuration of one of them. */
export async function configurer(
  run: Run,
  instances: readonly Instance[],
  records: Map<string, NodeRecord>,
): Promise<<Reply>(instance: Instance, send: (configuration: Configuration) => Promise<Reply>) => Promise<Reply>> {
  const { resources } = run.set;
  const variables = await readVariables(run.ports.secrets, run.set);
  const tokens = await readTokens(run, instances);

  function configure({ resource, host, segmentId, serverId, nvlinkGpus = [] }: Instance): Configuration {
    const spec = declared(ofKind(resources, "workload").get(resource));
    const { network } = declared(segmentsOf(resources).get(spec.segment));
    const { tenant } = declared(ofKind(resources, "network").get(network));
    const hostname = hostnameOf(resource, host.id);
    const token = tokens.get(resource);
    const valueOfVariable = (key: string): string => variables[key] ?? secretMissing(`a value for ${key}`);
    const userData = renderCloudInit(spec, {
      hostname,
      rack: host.rack,
      slot: records.get(host.id)?.spec.properties.slot,
      secretEnv: Object.fromEntries(spec.secretEnv.map((name) => [name, valueOfVariable(secretKey(resource, name))])),
      cluster: token ? { token, server: run.set.instances.find(({ id }) => id === serverId)?.address } : undefined,
    });
    const gpuConfigs = nvlinkGpus.map((deviceInstance) => ({
      deviceInstance,
      logicalPartitionId: { value: declared(partitionOf(run.set, network)).id },
    }));
    const { image, ipxe, phoneHome } = spec.os;
    return {
      metadata: metadataOf(run.set, hostname, spec.labels),
      config: {
        tenant: { tenantOrganizationId: tenant, hostname },
        os: {
          variant: image
            ? { case: "osImageId", value: { value: image } }
            : { case: "ipxe", value: { ipxeScript: ipxe } },
          phoneHomeEnabled: phoneHome,
          userData,
        },
        network: { interfaces: [{ networkSegmentId: { value: segmentId } }] },
        nvlink: gpuConfigs.length > 0 ? { gpuConfigs } : undefined,
      },
    };
  }

  const configurations = new Map(instances.map((instance) => [instance.id, configure(instance)]));
  return (instance, send) => send(declared(configurations.get(instance.id))).catch(withoutUserData);
}
