// NVLink logical partitions. No GPU joins one, so the fabric is not touched.
import assert from "node:assert/strict";
import { randomUUID } from "node:crypto";
import { Code } from "@connectrpc/connect";
import { unlessNotFound } from "../../shared/nico/errors.ts";
import { Forge, type NVLinkLogicalPartition, TenantState } from "../../shared/nico/wire-forge.ts";
import { type Check, changing, NOWHERE, refused } from "../check.ts";
import type { Site } from "../site.ts";
import { TENANT } from "./networks.ts";

const { method } = Forge;

function create({ privileged }: Site, value: string): Promise<unknown> {
  const config = { tenantOrganizationId: TENANT, metadata: { name: `conformance-${value}` } };
  return privileged.send(method.createNVLinkLogicalPartition, { id: { value }, config });
}

const remove = ({ privileged }: Site, value: string): Promise<unknown> =>
  privileged.send(method.deleteNVLinkLogicalPartition, { id: { value } });

const find = async ({ privileged }: Site, value: string): Promise<NVLinkLogicalPartition | undefined> =>
  (await privileged.send(method.findNVLinkLogicalPartitionsByIds, { partitionIds: [{ value }] })).partitions[0];

async function withPartition(site: Site, use: (id: string) => Promise<void>): Promise<void> {
  const id = randomUUID();
  try {
    await create(site, id);
    await use(id);
  } finally {
    await unlessNotFound(remove(site, id));
  }
}

export const partitionChecks: Check[] = [
  changing("An NVLink partition takes the caller's id, and is ready at once", (site) =>
    withPartition(site, async (id) => {
      const partition = await find(site, id);
      assert.deepEqual(
        [partition?.config?.tenantOrganizationId, partition?.status?.state],
        [TENANT, TenantState.READY],
      );
    }),
  ),

  changing("Creating an NVLink partition again is a duplicate key", (site) =>
    withPartition(site, (id) => refused(create(site, id), Code.Internal, /duplicate key/)),
  ),

  changing("A deleted NVLink partition is terminating or gone, and an unknown one is NOT_FOUND", (site) =>
    withPartition(site, async (id) => {
      await remove(site, id);
      assert.ok([TenantState.TERMINATING, undefined].includes((await find(site, id))?.status?.state));
      await refused(remove(site, NOWHERE.uuid), Code.NotFound);
    }),
  ),
];
