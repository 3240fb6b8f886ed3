import { latchKey, rackLatches } from "../inventory/latches/latches.ts";
import type { SitePorts } from "../managers/site-ports.ts";
import { flushOutbox } from "../platform/outbox.ts";
import { outboxSweep, type Sweep } from "../platform/sweeper.ts";
import { alertTopics } from "./alerts.ts";
import { LEAK_METRICS } from "./constants.ts";
import { shutdowns } from "./shutdown/record.ts";
import { nominate } from "./shutdown/run.ts";

/** The watch normally comes first. These keep latched hardware off, more slowly, if it has stopped. */
export const leakSweeps: Sweep<SitePorts>[] = [
  {
    kind: rackLatches.kind,
    async resume(item, ports) {
      const { value } = rackLatches.decode(item);
      if (value.latches.length > 0) ports.log.metric(LEAK_METRICS.latched, value.latches.length);
      await flushOutbox(ports, rackLatches, latchKey(value.rack), value);
      await nominate(ports, value.rack);
    },
  },
  {
    kind: shutdowns.kind,
    resume: async (item, ports) => void (await nominate(ports, shutdowns.decode(item).value.rack)),
  },
  outboxSweep(alertTopics),
];
