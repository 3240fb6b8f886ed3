// Run by .ci/try-package against an installed package: each export works, and has its types.
import assert from "node:assert/strict";
import { compute, createClient, createNicoClient, outgoingEventSchemas, systemClock } from "rackwright";
import { ApiClient } from "rackwright/client";
import { createCertificates, NicoSimulator } from "rackwright/simulator";

const simulator = new NicoSimulator({ clock: systemClock });
const trays = compute.factory("0s")({ nico: createNicoClient({ transport: simulator.transport() }) });
const [mac = ""] = simulator.truth().flatMap((each) => (each.type === "compute" ? [each.mac] : []));
await trays.powerControl([mac], "force_power_off");
assert.equal(simulator.calls().filter(({ rpc }) => rpc === "AdminPowerControl").length, 1);

assert.match((await createCertificates()).ca, /BEGIN CERTIFICATE/);
assert.ok(createClient({ url: "http://127.0.0.1:1" }) instanceof ApiClient);
assert.equal(outgoingEventSchemas["Component Result"].safeParse({}).success, false);
// @ts-expect-error With the types missing, this would be `any` and pass.
assert.equal(simulator.noSuchMethod, undefined);
