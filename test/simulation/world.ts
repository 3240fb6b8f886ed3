// The product's feature code on in-memory ports and a virtual clock, with stand-ins for what AWS would do around it.
import { createMemoryPorts, VirtualClock } from "../../local/memory/index.ts";
import { type FaultName, NicoSimulator, type SimulatorOptions, type Truth } from "../../local/nico/index.ts";
import { handleRequest } from "../../shared/api/dispatch.ts";
import { sweeps } from "../../shared/api/sweeps.ts";
import { createRegistry } from "../../shared/managers/registry.ts";
import type { SitePorts } from "../../shared/managers/site-ports.ts";
import { createNicoClient } from "../../shared/nico/client.ts";
import { isFinal } from "../../shared/operations/outcomes.ts";
import type { AdminRequest } from "../../shared/operations/request.ts";
import { advanceTask, taskCursorSchema } from "../../shared/operations/tasks/advance-task.ts";
import type { OperationView, ResultView } from "../../shared/operations/views.ts";
import { runCommand } from "../../shared/operations/worker/run-command.ts";
import type { QueueMessage } from "../../shared/platform/ports.ts";
import type { SettingsInput } from "../../shared/platform/settings.ts";
import { sweep } from "../../shared/platform/sweeper.ts";
import { apiEvent } from "./api-event.ts";

export { CALLER } from "./api-event.ts";

export const SECOND = 1000;
export const MINUTE = 60 * SECOND;
export const HOUR = 60 * MINUTE;
export const SMALL_RACK = { compute: 3, nvswitch: 2, powershelf: 2 };

export interface WorldOptions extends Partial<Omit<SimulatorOptions, "clock" | "seed">> {
  seed?: number;
  settings?: Partial<SettingsInput>;
  /** Leaves out the second identity. */
  flowOnly?: boolean;
  /** Merged into each rack's manifest. */
  manifest?: (rack: string) => object;
}

// biome-ignore lint/suspicious/noExplicitAny: a test checks a reply's shape by its assertions
type Json = any;

const HOP_MS = 20;

export class World {
  readonly clock;
  readonly simulator;
  readonly memory;
  readonly ports: SitePorts;
  /** What a function threw. */
  readonly errors: unknown[] = [];
  /** The `next` of each state that has run. */
  readonly states: string[] = [];
  private readonly lanes = new Map<string, Promise<void>>();
  private epoch = 0;

  private constructor({ seed = 1, settings, flowOnly, manifest: _, ...site }: WorldOptions) {
    this.clock = new VirtualClock({ seed });
    this.simulator = new NicoSimulator({ clock: this.clock, profile: "realistic", seed, ...site });
    this.memory = createMemoryPorts({ clock: this.clock, settings });
    const { timeouts, powerDelay } = this.memory.settings;
    const adminTransport = flowOnly ? undefined : this.simulator.transport("admin");
    const nico = createNicoClient({ transport: this.simulator.transport(), adminTransport, timeouts });
    this.ports = { ...this.memory, nico, managers: createRegistry({ nico, clock: this.clock, powerDelay }) };
    this.memory.commandQueue.onMessage = (message) => this.deliver(message);
    this.memory.executions.onStart = ({ input }) => void this.execute(input).catch((error) => this.errors.push(error));
  }

  /** A world whose racks have been imported. */
  static async create(options: WorldOptions = {}) {
    const world = new World(options);
    for (const rack of world.simulator.rackNames()) {
      await world.ok("PUT", `/v1/racks/${rack}`, { ...world.simulator.manifest(rack), ...options.manifest?.(rack) });
    }
    return world;
  }

  private deliver({ group: lane, body }: QueueMessage) {
    const run = () => this.clock.sleep(HOP_MS).then(() => runCommand(body, this.ports));
    const done = (this.lanes.get(lane) ?? Promise.resolve()).then(run).catch((error) => void this.errors.push(error));
    this.lanes.set(lane, done);
  }

  private async execute(input: unknown) {
    const { epoch } = this;
    for (let state = input; ; ) {
      await this.clock.sleep(HOP_MS);
      if (epoch !== this.epoch) return;
      const step = await advanceTask(taskCursorSchema.parse(JSON.parse(JSON.stringify(state))), this.ports);
      this.states.push(step.next);
      if (step.next === "stop") return;
      await this.clock.sleep(step.waitSeconds * SECOND);
      state = step;
    }
  }

  killExecutions = () => this.epoch++;
  sweep = () => this.clock.run(sweep(this.ports, sweeps));
  fault = (fault: FaultName, mac?: string, active = true) => this.simulator.setFault({ fault, mac, active });
  truth = (where: Partial<Truth> = {}) =>
    this.simulator
      .truth()
      .filter((item: Json) => Object.entries(where).every(([field, value]) => item[field] === value));
  mac = (type: Truth["type"], index = 0, rack = "r001") => this.truth({ type, rack })[index]?.mac as string;
  powerCalls = () => this.simulator.calls().filter(({ rpc }) => rpc.endsWith("PowerControl"));
  events = (type: string): Json[] =>
    this.memory.bus.events.filter(({ detailType }) => detailType === type).map(({ detail }) => detail);

  /** What a task has left in NICo. */
  leftovers = () =>
    this.truth().filter(
      ({ healthSources, windowOpen, autoUpdate }) =>
        windowOpen || autoUpdate !== null || healthSources.some((source) => source.startsWith("rackwright-")),
    );

  /** Serves a request without driving the clock, for use inside `clock.run`. */
  async request(
    method: string,
    url: string,
    body?: unknown,
    headers?: Record<string, string>,
  ): Promise<{ status: number; body: Json }> {
    const response = await handleRequest(apiEvent(method, url, body, headers), this.ports);
    return { status: response.statusCode, body: response.body && JSON.parse(response.body) };
  }

  api = (...request: Parameters<World["request"]>) => this.clock.run(this.request(...request));

  async ok(...request: Parameters<World["request"]>): Promise<Json> {
    const { status, body } = await this.api(...request);
    if (status >= 300) throw new Error(`${status}: ${JSON.stringify([body, this.memory.log.lines.at(-1)])}`);
    return body;
  }

  submit = (request: AdminRequest): Promise<OperationView> =>
    this.ok("POST", request.override ? "/v1/admin/operations" : "/v1/operations", request);
  operation = (id: string): Promise<OperationView> => this.ok("GET", `/v1/operations/${id}`);
  results = async (id: string): Promise<ResultView[]> => (await this.ok("GET", `/v1/operations/${id}/results`)).items;

  /** Moves time until `look` gives something truthy, in steps that grow with the wait. */
  async until<T>(look: () => T | Promise<T>, within = 12 * HOUR): Promise<NonNullable<T>> {
    const start = this.clock.now();
    for (;;) {
      const found = await look();
      if (this.errors.length > 0) throw this.errors[0];
      if (found) return found;
      if (this.clock.now() > start + within) throw new Error(`Still waiting after ${within} ms`);
      await this.clock.advance(Math.ceil(100 + (this.clock.now() - start) / 50));
    }
  }

  async finished(id: string, within?: number) {
    await this.until(async () => isFinal((await this.operation(id)).state), within).catch(async (cause) => {
      throw new Error(`${cause.stack}\n${JSON.stringify(await this.operation(id))}`);
    });
    const operation = await this.operation(id);
    const took = Date.parse(operation.finishedAt ?? "") - Date.parse(operation.createdAt);
    return { ...operation, took, results: await this.results(id) };
  }

  run = async (request: AdminRequest, within?: number) => this.finished((await this.submit(request)).id, within);
}
