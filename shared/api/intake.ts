// The events that the intake queue carries.

import { z } from "zod";
import type { SitePorts } from "../managers/site-ports.ts";
import { admitEvent } from "../operations/admission/events.ts";
import { doBackgroundWork } from "../operations/admission/large.ts";
import { BACKGROUND_WORK } from "../operations/background.ts";
import { followShed } from "../sheds/follow.ts";
import { takeShedEvent } from "../sheds/request.ts";
import { SHED_OPERATION_ENDED, SHED_REQUESTED } from "../sheds/views.ts";

const TAKERS = {
  "Operation Requested": admitEvent,
  [SHED_REQUESTED]: takeShedEvent,
  [BACKGROUND_WORK]: doBackgroundWork,
  [SHED_OPERATION_ENDED.detailType]: followShed,
};

const typedSchema = z.object({ "detail-type": z.enum(Object.keys(TAKERS) as (keyof typeof TAKERS)[]) });

export const takeEvent = (event: unknown, ports: SitePorts): Promise<void> =>
  TAKERS[typedSchema.parse(event)["detail-type"]](event, ports);
