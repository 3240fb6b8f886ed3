import { createInterface } from "node:readline";
import type { ApiClient } from "../../client/api-client.ts";
import { reasonHeaders } from "../../client/reason.ts";
import { badInput, CliError, EXIT, interrupted } from "./errors.ts";
import { Printer } from "./printer.ts";
import { clean } from "./text.ts";

/** What a command works with: the API, the output and the person at the keyboard. */
export class Cli extends Printer {
  /** From `--api`. */
  apiFlag?: string;
  /** From `--reason`. */
  reason?: string;
  /** For a command that has printed its result and still did not succeed. */
  exitStatus: number = EXIT.ok;
  private client?: ApiClient;

  get signal(): AbortSignal {
    return this.terminal.signal;
  }

  get apiUrl(): string {
    const url = this.apiFlag ?? this.terminal.env.RACKWRIGHT_API;
    if (url) return url;
    throw badInput(
      "No API address is set",
      "Pass --api URL, or set RACKWRIGHT_API.",
      "To try Rackwright without AWS, start a site with: rackwright local",
    );
  }

  async api(): Promise<ApiClient> {
    const { createClient } = await import("../../client/index.ts");
    this.client ??= createClient({ url: this.apiUrl, signal: this.signal, headers: reasonHeaders(this.reason) });
    return this.client;
  }

  /** Returns only if `--yes` was given or the person agrees. Where nobody can be asked, it refuses. */
  async confirm(question: string, { yes }: { yes?: boolean }): Promise<void> {
    if (yes) return;
    const { stdin, stderr } = this.terminal;
    if (!stdin.isTTY || !stderr.isTTY) {
      throw new CliError("This needs confirmation, and there is no terminal to ask on. Nothing was changed.", {
        status: EXIT.badInput,
        code: "confirmation_needed",
        hints: ["Add --yes to go ahead, or --dry-run to see what would happen."],
      });
    }
    stderr.write(`\n${clean(question)} [y/N] `);
    const answer = await this.readLine();
    if (answer === undefined) stderr.write("\n");
    if (this.signal.aborted) throw interrupted("Interrupted. Nothing was changed.");
    if (!/^y(es)?$/i.test(answer?.trim() ?? "")) {
      throw new CliError("Not confirmed. Nothing was changed.", { code: "not_confirmed" });
    }
  }

  private readLine(): Promise<string | undefined> {
    // Left in line mode, the terminal does the editing, and Ctrl-C stays a signal.
    const reader = createInterface({ input: this.terminal.stdin, terminal: false, signal: this.signal });
    return new Promise<string | undefined>((resolve) => {
      reader.once("line", resolve).once("close", () => resolve(undefined));
    }).finally(() => reader.close());
  }
}
