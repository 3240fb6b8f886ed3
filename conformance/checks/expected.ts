// What NICo is told to expect. The checks that add a record use a MAC that no hardware has, and delete it afterwards.

import assert from "node:assert/strict";
import { Code } from "@connectrpc/connect";
import type { NicoClient } from "../../shared/nico/client.ts";
import { unlessNotFound } from "../../shared/nico/errors.ts";
import type { Linked } from "../../shared/nico/records.ts";
import { forge } from "../../shared/nico/wire.ts";
import { type Check, changing, NOWHERE, reading, refused } from "../check.ts";
import type { Site } from "../site.ts";
import { needed } from "../site.ts";

interface Fields {
  bmcMacAddress: string;
  bmcUsername: string;
  bmcPassword: string;
}

interface List {
  kind: "host" | "switch" | "shelf";
  longestPassword: number;
  duplicate: Code;
  add(nico: NicoClient, fields: Fields, serial: string): Promise<unknown>;
  get(nico: NicoClient, bmcMacAddress: string): Promise<Fields>;
  remove(nico: NicoClient, bmcMacAddress: string): Promise<unknown>;
  linked(nico: NicoClient): Promise<Linked[]>;
}

const SERIAL = "CONFORMANCE";
const FIELDS = { bmcMacAddress: NOWHERE.mac, bmcUsername: "nobody", bmcPassword: "not-a-password" };

const MACHINES: List = {
  kind: "host",
  longestPassword: 20,
  duplicate: Code.FailedPrecondition,
  add: (nico, fields, chassisSerialNumber) =>
    nico.call("addExpectedMachine", { ...fields, chassisSerialNumber, defaultPauseIngestionAndPoweron: true }),
  get: (nico, bmcMacAddress) => nico.call("getExpectedMachine", { bmcMacAddress }),
  remove: (nico, bmcMacAddress) => nico.call("deleteExpectedMachine", { bmcMacAddress }),
  linked: (nico) => nico.linkedMachines(),
};

const LISTS: List[] = [
  MACHINES,
  {
    kind: "switch",
    longestPassword: 16,
    duplicate: Code.Internal,
    add: (nico, fields, switchSerialNumber) => nico.call("addExpectedSwitch", { ...fields, switchSerialNumber }),
    get: (nico, bmcMacAddress) => nico.call("getExpectedSwitch", { bmcMacAddress }),
    remove: (nico, bmcMacAddress) => nico.call("deleteExpectedSwitch", { bmcMacAddress }),
    linked: (nico) => nico.linkedSwitches(),
  },
  {
    kind: "shelf",
    longestPassword: 255,
    duplicate: Code.Internal,
    add: (nico, fields, shelfSerialNumber) => nico.call("addExpectedPowerShelf", { ...fields, shelfSerialNumber }),
    get: (nico, bmcMacAddress) => nico.call("getExpectedPowerShelf", { bmcMacAddress }),
    remove: (nico, bmcMacAddress) => nico.call("deleteExpectedPowerShelf", { bmcMacAddress }),
    linked: (nico) => nico.linkedShelves(),
  },
];

/** Flow may add a record but not delete it, so a check begins only with an identity that can. */
async function leavingNoRecord({ privileged }: Site, list: List, run: () => Promise<void>): Promise<void> {
  try {
    await run();
  } finally {
    await unlessNotFound(list.remove(privileged, NOWHERE.mac));
  }
}

const checksOf = (list: List): Check[] => [
  reading(`An unexpected ${list.kind} is NOT_FOUND, and a malformed MAC is refused`, async ({ flow }) => {
    await refused(list.get(flow, NOWHERE.mac), Code.NotFound);
    await refused(list.get(flow, "nope"), Code.InvalidArgument);
  }),

  reading(`The linked list ties an expected ${list.kind} to its BMC's address`, async (site) => {
    const { id, bmcMac, bmcIp } = await site[list.kind]();
    const rows = (await list.linked(site.flow)).filter((row) => row.bmcMac === bmcMac);
    needed(rows[0], `NICo does not expect this ${list.kind}`);
    assert.ok(rows.some((row) => row.bmcIp === bmcIp));
    // Shelves are linked by name, which whoever registered this one may have chosen otherwise.
    assert.ok(rows.every(({ nicoId }) => nicoId === id || (list.kind === "shelf" && !nicoId)));
  }),

  changing(`An expected ${list.kind} reads back with its password, and is listed without an id`, (site) =>
    leavingNoRecord(site, list, async () => {
      await list.add(site.flow, FIELDS, SERIAL);
      const { bmcMacAddress, bmcUsername, bmcPassword } = await list.get(site.flow, NOWHERE.mac);
      assert.deepEqual(
        { bmcMacAddress, bmcUsername, bmcPassword },
        { ...FIELDS, bmcMacAddress: NOWHERE.mac.toUpperCase() },
      );
      const row = (await list.linked(site.flow)).find(({ bmcMac }) => bmcMac === NOWHERE.mac);
      assert.deepEqual([row?.serial, row?.nicoId, row?.bmcIp], [SERIAL, undefined, undefined]);
    }),
  ),

  changing(`A second expected ${list.kind} with one MAC is refused, and changes nothing`, (site) =>
    leavingNoRecord(site, list, async () => {
      await list.add(site.flow, FIELDS, SERIAL);
      await refused(list.add(site.flow, { ...FIELDS, bmcUsername: "other" }, SERIAL), list.duplicate, /duplicate mac/);
      assert.equal((await list.get(site.flow, NOWHERE.mac)).bmcUsername, FIELDS.bmcUsername);
    }),
  ),

  changing(`A ${list.kind}'s password fits ${list.longestPassword} characters, its user 16 and its serial 32`, (site) =>
    leavingNoRecord(site, list, async () => {
      const add = (password: number, user: number, serial: number): Promise<unknown> =>
        list.add(
          site.flow,
          { ...FIELDS, bmcPassword: "p".repeat(password), bmcUsername: "u".repeat(user) },
          "S".repeat(serial),
        );
      await refused(add(list.longestPassword + 1, 16, 32), Code.Internal, /value too long/);
      await refused(add(list.longestPassword, 17, 32), Code.Internal, /value too long/);
      await refused(add(list.longestPassword, 16, 33), Code.Internal, /value too long/);
      await add(list.longestPassword, 16, 32);
    }),
  ),
];

export const expectedChecks: Check[] = [
  ...LISTS.flatMap(checksOf),

  changing("An expected host keeps its pause flag, and needs a serial of a certain form", (site) =>
    leavingNoRecord(site, MACHINES, async () => {
      await refused(MACHINES.add(site.flow, FIELDS, "no spaces"), Code.InvalidArgument, /not formatted properly/);
      await MACHINES.add(site.flow, FIELDS, SERIAL);
      const record = await site.flow.call("getExpectedMachine", { bmcMacAddress: NOWHERE.mac });
      assert.equal(record.defaultPauseIngestionAndPoweron, true);
    }),
  ),

  changing("An expected host keeps its optional fields, and may have one primary NIC", (site) =>
    leavingNoRecord(site, MACHINES, async () => {
      const add = (...nics: string[]): Promise<unknown> =>
        site.flow.call("addExpectedMachine", {
          ...FIELDS,
          chassisSerialNumber: SERIAL,
          defaultPauseIngestionAndPoweron: true,
          fallbackDpuSerialNumbers: [SERIAL],
          metadata: { description: "A check", labels: [{ key: "check", value: "yes" }] },
          hostNics: nics.map((macAddress) => ({ macAddress, primary: true })),
          isDpfEnabled: false,
          bmcRetainCredentials: true,
          dpuMode: forge.DpuMode.NIC_MODE,
          hostLifecycleProfile: { disableLockdown: true },
        });
      await refused(add("02:00:00:00:c0:01", "02:00:00:00:c0:02"), Code.InvalidArgument, /primary/);
      await add("02:00:00:00:c0:01");
      const kept = await site.flow.call("getExpectedMachine", { bmcMacAddress: NOWHERE.mac });
      assert.deepEqual(
        [kept.fallbackDpuSerialNumbers, kept.metadata?.description, kept.metadata?.labels[0]?.value],
        [[SERIAL], "A check", "yes"],
      );
      assert.deepEqual(
        [kept.hostNics[0]?.primary, kept.isDpfEnabled, kept.bmcRetainCredentials, kept.dpuMode],
        [true, false, true, forge.DpuMode.NIC_MODE],
      );
      assert.equal(kept.hostLifecycleProfile?.disableLockdown, true);
    }),
  ),
];
