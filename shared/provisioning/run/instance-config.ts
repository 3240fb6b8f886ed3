// The one place where secrets are put into a request. They go to NICo as user data, and nowhere else.
import type { MessageInitShape } from "@bufbuild/protobuf";
import type { NodeRecord } from "../../inventory/shapes/node-record.ts";
import { NicoError } from "../../nico/errors.ts";
import type { InstanceAllocationRequestSchema } from "../../nico/wire-forge.ts";
import { type Authorities, ensureAuthorities, readAuthorities } from "../authorities.ts";
import { CLOUD_CONFIG, hostnameOf, renderCloudInit } from "../cloud-init.ts";
import { authoritiesSecret, ensureToken, readVariables, secretsNeeded, tokenSecret } from "../secrets.ts";
import { type Instance, isCallingHome, partitionOf } from "../set.ts";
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

/** Makes a cluster's secrets, for a server that NICo cannot have yet. */
async function ensureClusterSecrets(run: Run, instances: readonly Instance[]): Promise<void> {
  for (const { resource, role, phase, sentAt, hasAuthorities } of instances) {
    if (role !== "server" || phase !== "planned" || sentAt !== undefined) continue;
    // A request that an earlier release admitted does not list them all.
    await run.save({ secrets: [...new Set([...run.set.secrets, ...secretsNeeded(run.set)])] });
    await ensureToken(run.ports.secrets, tokenSecret(run.set, resource));
    if (hasAuthorities) await ensureAuthorities(run.ports, authoritiesSecret(run.set, resource));
  }
}

async function readClusterSecrets(
  { set, ports }: Run,
  instances: readonly Instance[],
): Promise<{ tokens: Map<string, string>; authorities: Map<string, Authorities> }> {
  const tokens = new Map<string, string>();
  const authorities = new Map<string, Authorities>();
  for (const { id, resource, role, hasAuthorities } of instances) {
    if (role !== "host" && !tokens.has(resource)) {
      const name = tokenSecret(set, resource);
      tokens.set(resource, (await ports.secrets.get(name)) ?? secretMissing(`the token of ${resource}, ${name}`));
    }
    if (hasAuthorities) {
      const name = authoritiesSecret(set, resource);
      const found = await readAuthorities(ports.secrets, name);
      authorities.set(id, found ?? secretMissing(`the authorities of ${resource}, ${name}`));
    }
  }
  return { tokens, authorities };
}

/** Reads the secrets that these instances need. The result calls `send` with the configuration of one of them. */
export async function configurer(
  run: Run,
  instances: readonly Instance[],
  records: Map<string, NodeRecord>,
): Promise<<Reply>(instance: Instance, send: (configuration: Configuration) => Promise<Reply>) => Promise<Reply>> {
  const { resources } = run.set;
  const variables = await readVariables(run.ports.secrets, run.set);
  await ensureClusterSecrets(run, instances);
  const { tokens, authorities } = await readClusterSecrets(run, instances);

  function configure(instance: Instance): Configuration {
    const { resource, host, segmentId, serverId, nvlinkGpus = [] } = instance;
    const spec = declared(ofKind(resources, "workload").get(resource));
    const { network } = declared(segmentsOf(resources).get(spec.segment));
    const { tenant } = declared(ofKind(resources, "network").get(network));
    const hostname = hostnameOf(resource, host.id);
    const token = tokens.get(resource);
    const server = run.set.instances.find(({ id }) => id === serverId)?.address;
    const callsHome = isCallingHome(instance, spec);
    const valueOfVariable = (key: string): string => variables[key] ?? secretMissing(`a value for ${key}`);
    const userData = renderCloudInit(spec, {
      hostname,
      rack: host.rack,
      slot: records.get(host.id)?.spec.properties.slot,
      secretEnv: Object.fromEntries(spec.secretEnv.map((name) => [name, valueOfVariable(secretKey(resource, name))])),
      cluster: token ? { token, server, authorities: authorities.get(instance.id) } : undefined,
      callsHome,
    });
    const gpuConfigs = nvlinkGpus.map((deviceInstance) => ({
      deviceInstance,
      logicalPartitionId: { value: declared(partitionOf(run.set, network)).id },
    }));
    const { image, ipxe } = spec.os;
    return {
      metadata: metadataOf(run.set, hostname, spec.labels),
      config: {
        tenant: { tenantOrganizationId: tenant, hostname },
        os: {
          variant: image
            ? { case: "osImageId", value: { value: image } }
            : { case: "ipxe", value: { ipxeScript: ipxe } },
          phoneHomeEnabled: callsHome,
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
