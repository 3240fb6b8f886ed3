import { invalid } from "../shared/platform/errors.ts";
import { CHECKS, type Item, runChecks } from "./run.ts";
import { runProgram, type TargetOptions, targetCommand, withSite } from "./target.ts";

function print({ name, passed, skipped, message }: Item): void {
  console.log(`${passed ? "ok     " : skipped ? "skipped" : "FAILED "}  ${name}`);
  if (message) console.log(message.replace(/^/gm, " ".repeat(11)));
}

await runProgram(async () => {
  const { json, only, ...target } = targetCommand("conformance", "Check what Rackwright assumes of NICo")
    .option("--only <text>", "run the checks whose names contain this")
    .parse()
    .opts<TargetOptions & { json?: boolean; only?: string }>();
  const checks = CHECKS.filter(({ name }) => name.toLowerCase().includes(only?.toLowerCase() ?? ""));
  if (checks.length === 0) throw invalid("only: no check's name contains that");

  const interruption = new AbortController();
  for (const signal of ["SIGINT", "SIGTERM"]) {
    process.on(signal, () => {
      console.error("Ending the check under way, and putting back what was changed");
      interruption.abort();
    });
  }
  const { signal } = interruption;
  const items = await withSite(target, (site) => runChecks(site, { checks, signal, onItem: json ? undefined : print }));

  const passed = items.filter((item) => item.passed).length;
  const skipped = items.filter((item) => item.skipped).length;
  const failed = items.length - passed - skipped;
  console.log(json ? JSON.stringify({ items }) : `\n${passed} passed, ${failed} failed, ${skipped} skipped`);
  process.exitCode = failed > 0 || signal.aborted ? 1 : 0;
});
