import { runEmergencyCommand } from "../../shared/leaks/shutdown/run.ts";
import { queueHandler } from "../queue-handler.ts";
import { connectSite } from "../site.ts";

const site = connectSite();

export const handler = queueHandler((message) => runEmergencyCommand(message, site));
