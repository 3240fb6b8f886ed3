export { type LeakAlert, listLeakAlerts } from "./alerts.ts";
export { takeLeakEvent } from "./intake.ts";
export { runEmergencyCommand } from "./shutdown/run.ts";
export { standIn, watchLeaks, watchPass } from "./watch.ts";
