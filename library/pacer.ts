import type { Clock } from "../shared/platform/clock.ts";

/** Makes the one call that is paced. */
export type Paced = (send: () => Promise<void>) => Promise<void>;

/** Gives one caller at a time its turn, once the delay since the last paced call has passed. */
export type Pacer = (turn: (paced: Paced) => Promise<void>) => Promise<void>;

export function createPacer(clock: Clock, delayMs: number): Pacer {
  if (delayMs === 0) return (turn) => turn((send) => send());
  let last: Promise<unknown> = Promise.resolve();
  let freeAt = Number.NEGATIVE_INFINITY;
  const paced: Paced = (send) =>
    send().finally(() => {
      freeAt = clock.now() + delayMs;
    });

  return (turn) => {
    const mine = last.then(async () => {
      // A timer may fire a little early.
      while (clock.now() < freeAt) await clock.sleep(freeAt - clock.now());
      await turn(paced);
    });
    last = mine.catch(() => {});
    return mine;
  };
}
