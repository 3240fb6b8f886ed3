import { LEASE_KEY, leases, withPass } from "../../shared/leaks/watch-lease.ts";
import type { World } from "../simulation/world.ts";

/** Stands for a leak watch that runs and finds nothing, without its calls to NICo. */
export function quietWatch({ ports, clock }: World) {
  const watch = { running: true };
  void (async () => {
    for (; watch.running; await clock.sleep(30_000))
      await leases.update(ports.store, LEASE_KEY, (held) => withPass(held, { holder: "" }, clock.now()));
  })();
  return watch;
}
