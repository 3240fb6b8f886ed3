// The only file that loads the emulators. The build bundles them into it, so that users need not install them.
import type { Server } from "node:http";
// @ts-expect-error It ships no types.
import untypedDynalite from "dynalite";

export { StateMachine as Interpreter } from "aws-local-stepfunctions";
export { buildApp } from "fauxqs";

export const dynalite: (options: { createTableMs: number }) => Server = untypedDynalite;
