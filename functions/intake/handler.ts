import { takeEvent } from "../../shared/api/intake.ts";
import { queueHandler } from "../queue-handler.ts";
import { connectSite } from "../site.ts";

const site = connectSite();

export const handler = queueHandler((event) => takeEvent(event, site));
