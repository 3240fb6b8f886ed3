// The services behind Core's Component calls for switches and shelves: NSM with PSM, or RMS.

import { Code, ConnectError } from "@connectrpc/connect";
import { releasesOf, rmsManifest } from "../site/catalogue.ts";
import { isPending, queueUpdate, untrack } from "../site/component-update.ts";
import { bmcError } from "../site/hardware.ts";
import type { ComponentUpdate, Device, PowerAction } from "../site/model.ts";
import type { Site } from "../site/site.ts";
import { internal } from "./arguments.ts";

interface Row {
  state: ComponentUpdate["state"] | "UNKNOWN";
  error?: string;
  version?: string;
}

interface Backend {
  /** Why it cannot act on this device. */
  obstacle(device: Device): string | undefined;
  powerAction(asked: PowerAction): PowerAction;
  /** Returns its refusal, if it refuses. */
  update(device: Device, parts: string[], target: string): string | undefined;
  status(device: Device): Row[];
  list(device: Device): { versions: string[]; error?: string };
}

const CONNECT_ERROR = "tcp connect error";

function lastJob(updates: ComponentUpdate[]): ComponentUpdate[] {
  return updates.filter(({ job }) => job === updates.at(-1)?.job);
}

function nsmWithPsm(site: Site): Backend {
  /** Started with no folder of bundles, NSM still powers switches, and fails each firmware call whole. */
  function requireBundles(type: Device["type"]): void {
    if (type !== "nvswitch" || !site.flags.has("no_switch_bundles")) return;
    throw new ConnectError("firmware manager not initialized", Code.Unavailable);
  }

  return {
    obstacle: () => undefined,
    powerAction: (asked) => asked,
    update(device, parts, target) {
      requireBundles(device.type);
      const release = releasesOf(device.type).get(target);
      const isBusy = device.updates.some(isPending);
      if (device.type === "nvswitch") {
        if (!release) return `invalid bundle version: ${target}`;
        if (isBusy) return `update already in progress for switch ${device.name}`;
        queueUpdate(site, device, parts.length > 0 ? parts : Object.keys(release), release);
      } else if (parts.includes("pmc")) {
        if (bmcError(site, device)) return "the PMC did not answer";
        if (!release || isBusy) return `cannot update PMC from ${device.firmware.pmc} to ${target}`;
        queueUpdate(site, device, ["pmc"], release);
      }
      return parts.includes("psu") ? "a PSU cannot be upgraded" : undefined;
    },
    status({ type, updates }) {
      requireBundles(type);
      if (type === "nvswitch") {
        // The last update of several parts and the last of a single one, newest first. A row has its part's version.
        const shown = [true, false].flatMap((several) =>
          lastJob(updates.filter(({ job }) => job.parts > 1 === several)),
        );
        return updates.filter((update) => shown.includes(update)).reverse();
      }
      // PSM has no state between queued and verifying, and keeps the reason for a failure to itself.
      const state = updates.at(-1)?.state;
      if (!state) return [{ state: "UNKNOWN", error: "firmware update not found" }];
      return [{ state: state === "IN_PROGRESS" ? "VERIFYING" : state }];
    },
    list({ type }) {
      requireBundles(type);
      return { versions: [...releasesOf(type).keys()] };
    },
  };
}

function rms(site: Site): Backend {
  const { core } = site.config;
  const outage = site.flags.has("component_manager_down") ? CONNECT_ERROR : undefined;

  function obstacle({ record }: Device): string | undefined {
    if (!record?.rackId) return "could not resolve RMS identity";
    if (core === "nested" && !site.createdRacks.has(record.rackId))
      return `rack ${record.rackId} has no rack_profile_id`;
    return outage;
  }

  const nameOf = (manifest: string | { Id?: unknown }): unknown =>
    typeof manifest === "string" ? manifest : manifest.Id;

  return {
    obstacle,
    // It has one way to switch off, and one to reset.
    powerAction: (asked) => (asked === "On" ? asked : /Shutdown|Off/.test(asked) ? "ForceOff" : "ForceRestart"),
    update(device, parts, target) {
      const { type } = device;
      const refusal = obstacle(device);
      if (refusal === CONNECT_ERROR && core === "nested" && type === "nvswitch") untrack(device);
      if (refusal) return refusal;
      const name = nameOf(core === "nested" ? JSON.parse(target) : target);
      const releases = [...releasesOf(type)];
      const [, release] = releases.find(([version]) => nameOf(rmsManifest(core, type, version)) === name) ?? [];
      const every = core === "nested" ? Object.keys(device.firmware) : [];
      const asked = parts.length > 0 ? parts : every;
      // A nested Core asks for NVOS as a job of its own, and shows the two as one row, in which a failure wins.
      const isTwoJobs = core === "nested" && asked.includes("nvos") && asked.length > 1;
      const errs = device.flags.has("rms_errs_midway");
      const losesNvos = isTwoJobs && (errs || device.flags.has("nvos_job_fails"));
      const job = queueUpdate(site, device, losesNvos ? asked.filter((part) => part !== "nvos") : asked, release);
      if (losesNvos && errs) return "the NVOS image could not be applied";
      if (losesNvos)
        device.updates.push({ part: "nvos", version: undefined, job, state: "FAILED", error: "bad image" });
      // Core never learns this job's id, and goes on showing the one before.
      job.tracked = !errs;
      return errs ? "RMS did not answer in time" : undefined;
    },
    status({ type, updates }) {
      const parts = lastJob(updates.filter(({ job }) => job.tracked));
      const noun = type === "nvswitch" ? "switch" : "power shelf";
      if (parts.length === 0) return [{ state: "UNKNOWN", error: `no firmware job tracked for this ${noun}` }];
      if (outage) return [{ state: "UNKNOWN", error: outage }];
      const failure = parts.find(({ state }) => state === "FAILED");
      if (failure) return [{ state: "FAILED", error: failure.error }];
      if (parts.every(({ state }) => state === "QUEUED")) return [{ state: "QUEUED" }];
      return [{ state: parts.some(isPending) ? "IN_PROGRESS" : "COMPLETED" }];
    },
    list(device) {
      const { type, firmware } = device;
      if (type === "powershelf") {
        const error = obstacle(device);
        return { versions: error ? [] : Object.values(firmware), error };
      }
      if (outage) throw internal(`failed to list firmware objects: ${outage}`);
      return { versions: [...releasesOf(type).keys()].map((version) => `${type}-${version}`) };
    },
  };
}

/** An outage of NSM or PSM fails the whole call. One of RMS shows for each device. */
export function backendOf(site: Site): Backend {
  if (site.config.backend === "rms") return rms(site);
  if (site.flags.has("component_manager_down")) throw new ConnectError(CONNECT_ERROR, Code.Unavailable);
  return nsmWithPsm(site);
}
