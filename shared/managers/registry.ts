import type { ManagedType } from "../hardware/types.ts";
import * as compute from "./compute/index.ts";
import type { Capability, Descriptor } from "./descriptor.ts";
import { ComponentError } from "./errors.ts";
import type { ComponentManager, Providers } from "./manager.ts";
import * as nvswitch from "./nvswitch/index.ts";
import * as powershelf from "./powershelf/index.ts";

export { type Capability, capabilitySchema, type Descriptor, descriptorSchema } from "./descriptor.ts";

/** One manager for each type of component. */
export class ManagerRegistry {
  readonly #managers = new Map<ManagedType, ComponentManager>();

  constructor(managers: readonly ComponentManager[]) {
    for (const manager of managers) {
      const { type } = manager.descriptor;
      if (this.#managers.has(type)) throw new Error(`Two managers were given for ${type}`);
      this.#managers.set(type, manager);
    }
  }

  get(type: ManagedType): ComponentManager {
    const manager = this.#managers.get(type);
    if (!manager) throw new ComponentError("permanent", "unsupported", `No manager handles the type ${type}`);
    return manager;
  }

  require(type: ManagedType, capability: Capability): ComponentManager {
    const manager = this.get(type);
    if (manager.descriptor.capabilities.includes(capability)) return manager;
    throw new ComponentError("permanent", "unsupported", `The ${type} manager does not offer ${capability}`);
  }

  descriptors(): Descriptor[] {
    return [...this.#managers.values()].map((manager) => manager.descriptor);
  }
}

/** The three NICo managers. `powerDelay` is in milliseconds, and paces trays only. */
export function createRegistry({ powerDelay, ...providers }: Providers & { powerDelay: number }): ManagerRegistry {
  return new ManagerRegistry([
    compute.factory(powerDelay)(providers),
    nvswitch.factory()(providers),
    powershelf.factory()(providers),
  ]);
}
