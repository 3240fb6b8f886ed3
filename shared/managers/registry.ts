import type { ManagedType } from "../hardware/types.ts";
import type { NicoClient } from "../nico/client.ts";
import type { Clock } from "../platform/clock.ts";
import type { Capability, Descriptor } from "./descriptor.ts";
import { withComponentErrors } from "./driver.ts";
import { ComponentError } from "./errors.ts";
import type { Lists } from "./locator.ts";
import type { Implementation, Manager } from "./primitives.ts";
import { IMPLEMENTATIONS } from "./table.ts";

export const listsOf = (nico: NicoClient, type: ManagedType): Lists => IMPLEMENTATIONS[type].lists(nico);

/** One manager for each type of component. */
export class ManagerRegistry<M extends Manager = Manager> {
  readonly #managers = new Map<ManagedType, M>();

  constructor(managers: readonly M[]) {
    for (const manager of managers) {
      const { type } = manager.descriptor;
      if (this.#managers.has(type)) throw new Error(`Two managers were given for ${type}`);
      this.#managers.set(type, manager);
    }
  }

  get(type: ManagedType): M {
    const manager = this.#managers.get(type);
    if (!manager) throw new ComponentError("permanent", "unsupported", `No manager handles the type ${type}`);
    return manager;
  }

  require(type: ManagedType, capability: Capability): M {
    const manager = this.get(type);
    if (manager.descriptor.capabilities.includes(capability)) return manager;
    throw new ComponentError("permanent", "unsupported", `The ${type} manager does not offer ${capability}`);
  }

  descriptors(): Descriptor[] {
    return [...this.#managers.values()].map((manager) => manager.descriptor);
  }
}

export function createManager(
  { descriptor, createPrimitives }: Implementation,
  nico: NicoClient,
  clock: Clock,
): Manager {
  return { ...withComponentErrors(createPrimitives(nico, clock)), descriptor };
}

export function createRegistry({ nico, clock }: { nico: NicoClient; clock: Clock }): ManagerRegistry {
  return new ManagerRegistry(Object.values(IMPLEMENTATIONS).map((each) => createManager(each, nico, clock)));
}
