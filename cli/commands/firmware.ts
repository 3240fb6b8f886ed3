import { type Define, examples } from "../frame/options.ts";
import { operationCommand } from "../operations/run.ts";
import { defineFirmwareStatus } from "./firmware-status.ts";

export const defineFirmware: Define = (firmware, cli, program) => {
  const update = firmware.command("update").description("Update shelves, then switches, then trays");
  operationCommand(update, cli, "firmware_update");
  examples(
    update,
    "firmware update --rack r001 --dry-run",
    "firmware update --rack r001 --version nvswitch=1.3.1 --version powershelf=r1.3.9",
    "firmware update --rack r001 --version powershelf=r1.3.9 --manifest powershelf=@shelf.json",
    "firmware update --all --version compute.bmc=25.06-2 --waves 1,10%,100% --soak 30m --spread-by row",
    "firmware update --label row=a --window-start 2027-01-31T22:00:00Z --window-end 2027-02-01T04:00:00Z",
  );
  defineFirmwareStatus(firmware.command("status"), cli, program);
  examples(firmware, "firmware status", "firmware update --rack r001 --dry-run", "firmware update --help");
};
