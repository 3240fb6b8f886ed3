import { expect, it } from "vitest";
import { SMALL_RACK, World } from "../../simulation/world.ts";

it("asks NICo for each id once, eight batches at a time", async () => {
  const { clock, ports } = await World.create({ rackShape: SMALL_RACK });
  const ids = Array.from({ length: 1_950 }, (_, index) => String(index));
  let [inFlight, most] = [0, 0];
  const find = async (batch: string[]) => {
    most = Math.max(most, ++inFlight);
    await clock.sleep(20);
    inFlight--;
    return batch;
  };

  expect(await clock.run(ports.nico.inBatches([...ids, ...ids], find))).toEqual(ids);
  expect(most).toBe(8);
});
