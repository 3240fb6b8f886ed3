export * from "./wire-forge.ts";
