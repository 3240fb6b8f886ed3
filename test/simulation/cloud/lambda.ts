import type { SitePorts } from "../../../shared/managers/site-ports.ts";
import { Container, type Ending } from "./container.ts";
import type { FunctionName, Invocation } from "./hooks.ts";
import { count } from "./meter.ts";
import { portsOf } from "./ports.ts";
import type { Region } from "./region.ts";

export interface FunctionSpec<Input, Output> {
  name: FunctionName;
  timeout: number;
  handle(input: Input, ports: SitePorts): Promise<Output>;
  /** Changes the ports that each container is given. */
  adapt?(ports: SitePorts, name: FunctionName): SitePorts;
}

/** A function and its warm containers, each with its own NICo client and managers. Cold starts take no time. */
export class Lambda<Input = unknown, Output = unknown> {
  running = 0;
  private invocations = 0;
  private readonly warm: { container: Container; ports: SitePorts }[] = [];

  constructor(
    private readonly region: Region,
    readonly spec: FunctionSpec<Input, Output>,
  ) {}

  async invoke(input: Input): Promise<Ending<Output>> {
    const { clock, meter, recorder } = this.region;
    const { name, timeout, handle } = this.spec;
    const environment = this.warm.pop() ?? this.coldStart();
    const invocation: Invocation = { id: ++this.invocations, name, input, startedAt: clock.now(), stalls: [] };
    this.running++;
    const ending = await environment.container.run(invocation, timeout, () => handle(input, environment.ports));
    this.running--;
    count(meter.usage.invocations, name);
    count(meter.usage.lambdaMs, name, Math.max(1, clock.now() - invocation.startedAt));
    if (ending.how !== "died") this.warm.push(environment);
    if (ending.how === "threw") recorder.threw?.(ending.error, invocation);
    return ending;
  }

  private coldStart(): { container: Container; ports: SitePorts } {
    const container = new Container(this.region);
    const ports = portsOf(container);
    return { container, ports: this.spec.adapt?.(ports, this.spec.name) ?? ports };
  }
}
