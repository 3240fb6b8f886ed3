// A Rack, which holds the rack's leak alerts, and the expected record that it is made from.

import assert from "node:assert/strict";
import { Code } from "@connectrpc/connect";
import type { forge } from "../../shared/nico/wire.ts";
import { type Check, changing, NOWHERE, reading, refused } from "../check.ts";
import type { Site } from "../site.ts";
import { needed } from "../site.ts";

async function expectedRack(site: Site): Promise<forge.ExpectedRack> {
  const { expectedRacks } = await site.flow.call("getAllExpectedRacks", {});
  const { rackId } = await site.host();
  return needed(
    expectedRacks.find((rack) => rack.rackId?.id === rackId),
    "NICo does not expect the host's rack",
  );
}

export const rackChecks: Check[] = [
  reading("An unexpected rack is NOT_FOUND", ({ flow }) =>
    refused(flow.call("getExpectedRack", { rackId: NOWHERE.rack }), Code.NotFound, /expected_rack not found/),
  ),

  reading("An expected rack reads back by its id, with a profile", async (site) => {
    const listed = await expectedRack(site);
    assert.deepEqual(await site.flow.call("getExpectedRack", { rackId: listed.rackId?.id }), listed);
    assert.ok(listed.rackProfileId?.id);
  }),

  reading("An expected rack with a member is a Rack, with a state and an aggregate health", async (site) => {
    const id = (await expectedRack(site)).rackId?.id ?? "";
    assert.ok((await site.flow.rackIds()).includes(id), `${id} has no Rack, so its leak alerts are lost`);
    const [rack] = await site.flow.racks([id]);
    assert.match(rack?.state ?? "", /^(Created|Discovering|Validating|Ready|Maintenance|Error|Deleting)/);
    assert.ok(rack?.health);
  }),

  changing("Expecting a rack twice is ALREADY_EXISTS", async (site) => {
    await refused(site.privileged.call("addExpectedRack", await expectedRack(site)), Code.AlreadyExists);
  }),

  changing("An unknown rack profile is refused, in words that list the site's", async (site) => {
    const known = (await expectedRack(site)).rackProfileId?.id ?? "";
    const rack = { rackId: { id: NOWHERE.rack }, rackProfileId: { id: "no-such-profile" } };
    const words = new RegExp(`unknown rack_profile_id.*"${known.replace(/\W/g, ".")}"`);
    await refused(site.privileged.call("addExpectedRack", rack), Code.InvalidArgument, words);
  }),
];
