// `npm run test:fast`: what needs no build, no emulator and no long stretch of simulated time.
import { defineConfig } from "vitest/config";
import everything from "../vitest.config.ts";

export default defineConfig({
  test: {
    ...everything.test,
    include: [
      "test/import-direction.test.ts",
      "test/operations/actions/*.test.ts",
      "test/operations/{guards,power,tenants,turns}.test.ts",
      "test/inventory/{condition,manifest,observations}.test.ts",
      "test/managers/{power,tray-states}.test.ts",
      "test/cli/frame/*.test.ts",
    ],
    // None of these replaces a module, so they can share one load of the source.
    isolate: false,
  },
});
