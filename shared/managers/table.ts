import type { ManagedType } from "../hardware/types.ts";
import { compute } from "./compute/index.ts";
import { nvswitch } from "./nvswitch/index.ts";
import { powershelf } from "./powershelf/index.ts";
import type { Implementation } from "./primitives.ts";

export const IMPLEMENTATIONS: Record<ManagedType, Implementation> = { compute, nvswitch, powershelf };
