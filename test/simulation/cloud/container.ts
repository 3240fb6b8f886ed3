// One Lambda execution environment. Code in it moves only while it has an invocation: what a handler leaves running
// is frozen until the next one, and after a crash or a timeout nothing in it ever moves again, so that no catch or
// finally block can tidy up.
import { clientConfig } from "../../../shared/platform/aws/client-config.ts";
import type { Key } from "../../../shared/platform/ports.ts";
import type { Invocation, Mishap, Service } from "./hooks.ts";
import { count } from "./meter.ts";
import type { Region } from "./region.ts";

export type Ending<T> =
  { how: "returned"; value: T } | { how: "threw"; error: unknown } | { how: "died" } | { how: "throttled" };

interface Running {
  invocation: Invocation;
  deadline: number;
  watched: boolean;
  end(ending: Ending<never>): void;
}

/** What the AWS SDK throws when its own retries are used up. */
class InjectedError extends Error {
  override readonly name = "InjectedError";
}

/** The same, when a quota has refused every attempt. */
class ThrottlingException extends Error {
  override readonly name = "ThrottlingException";
}

/** After a throttle the SDK waits for up to this long, and up to twice as long each time after. */
const SDK_BACK_OFF_MS = 500;

interface CallOptions {
  key?: Partial<Key>;
  /** Asked as each attempt arrives. */
  isOverQuota?(): boolean | undefined;
}

export class Container {
  private running: Running | undefined;
  /** `timed_out`, or a mishap's kind. */
  diedOf: string | undefined;
  private frozen: (() => void)[] = [];

  constructor(readonly region: Region) {}

  get invocation(): Invocation | undefined {
    return this.running?.invocation;
  }

  run<T>(invocation: Invocation, timeout: number, handler: () => Promise<T>): Promise<Ending<T>> {
    return new Promise((resolve) => {
      const end = (ending: Ending<T>): void => {
        this.running = undefined;
        resolve(ending);
      };
      this.running = { invocation, deadline: invocation.startedAt + timeout, watched: false, end };
      for (const thaw of this.frozen.splice(0)) thaw();
      handler().then(
        (value) => end({ how: "returned", value }),
        (error: unknown) => end({ how: "threw", error }),
      );
    });
  }

  /** Resolves when code may go on, which may be never. */
  thawed(): Promise<void> {
    return new Promise((thaw) => {
      if (this.diedOf === undefined) this.frozen.push(thaw);
    });
  }

  die(how: string, detail: string): Promise<never> {
    const { running } = this;
    this.diedOf ??= how;
    if (running) {
      if (how === "timed_out") this.region.recorder.suffered?.(how, detail, running.invocation);
      running.end({ how: "died" });
    }
    return new Promise(() => {});
  }

  /** Sets the timeout's timer only once a wait could outlast it, since nearly all invocations end long before. */
  mayWait(ms: number): void {
    const { running } = this;
    const { clock } = this.region;
    if (!running || running.watched || clock.now() + ms < running.deadline) return;
    running.watched = true;
    void clock.sleep(running.deadline - clock.now()).then(() => {
      if (this.running === running) void this.die("timed_out", "");
    });
  }

  async sleep(ms: number): Promise<void> {
    this.mayWait(ms);
    await this.region.clock.sleep(ms);
    if (!this.running) await this.thawed();
  }

  /** Counts a call, and asks the weather about it. */
  begin(service: Service, name: string, invocation: Invocation, about = ""): Mishap | undefined {
    const { weather, recorder, meter, clock } = this.region;
    const mishap = weather.mishap(service, invocation, name + about);
    if (mishap?.kind !== "crash_before") meter.request(`${service}.${name}`);
    if (!mishap) return undefined;
    invocation.struck = true;
    recorder.suffered?.(
      mishap.kind,
      `${service}.${name}${about}${"ms" in mishap ? ` ${mishap.ms} ms` : ""}`,
      invocation,
    );
    if ("ms" in mishap) invocation.stalls.push({ from: clock.now(), to: clock.now() + mishap.ms });
    return mishap;
  }

  /** One request to AWS. It takes effect at the start or the end of its hop, and does so even if its sender has died. */
  async call<T>(
    service: Service,
    name: string,
    effect: (by: Invocation, mishap?: Mishap) => Promise<T>,
    { key, isOverQuota }: CallOptions = {},
  ): Promise<T> {
    while (!this.running) await this.thawed();
    const { invocation } = this.running;
    const { clock } = this.region;
    const mishap = this.begin(service, name, invocation, key && ` ${key.pk} ${key.sk ?? ""}`);
    if (mishap?.kind === "crash_before") return this.die(mishap.kind, name);

    const hop = this.region.hop();
    const there = (hop % 2 === 0 ? hop : 0) + (mishap?.kind === "slow_request" ? mishap.ms : 0);
    const back = (hop % 2 === 0 ? 0 : hop) + (mishap?.kind === "slow_reply" ? mishap.ms : 0);
    this.mayWait(there + back);
    if (there > 0) await clock.sleep(there);
    for (let attempt = 1; mishap?.kind !== "throttled" && isOverQuota?.(); attempt++) {
      count(this.region.meter.usage.throttles, `${service}.${name}`);
      if (attempt === clientConfig.maxAttempts) {
        await this.sleep(back);
        throw new ThrottlingException(`Rate exceeded in ${service}.${name}`);
      }
      await this.sleep(clock.random() * SDK_BACK_OFF_MS * 2 ** (attempt - 1) + hop);
      this.mayWait(back);
    }
    const result = mishap?.kind === "throttled" ? undefined : await effect(invocation, mishap);
    if (mishap?.kind === "crash_after") return this.die(mishap.kind, name);
    if (back > 0) await clock.sleep(back);
    if (!this.running) await this.thawed();
    if (mishap && !("ms" in mishap)) throw new InjectedError(`Injected: ${mishap.kind} in ${service}.${name}`);
    return result as T;
  }
}
