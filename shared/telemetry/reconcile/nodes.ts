// Tells each node its rack, slot and accelerator, from the inventory.

import pMap from "p-map";
import { carriesTenants } from "../../hardware/types.ts";
import { type Component, resolveComponent } from "../../inventory/components/components.ts";
import { messageOf, RequestError } from "../../platform/errors.ts";
import type { Store } from "../../platform/ports.ts";
import { ACCELERATOR_LABELS } from "../build/placement.ts";
import type { KubeApi, Live } from "../kube/api.ts";
import { type Accelerator, HOST_KEY, NODE_LABELS, toLabelValue } from "../labels.ts";
import { dig } from "../spec/fields.ts";

type Labels = Record<string, string>;

// The rest wait for the next run, which leaves this one time for the monitors.
const MOST_WRITES_A_RUN = 500;

const DEVICE_RESOURCES: [Accelerator, string][] = [
  ["nvidia", "nvidia.com/gpu"],
  ["neuron", "aws.amazon.com/neuron"],
];

export interface NodeReport {
  /** The nodes with an accelerator, and whether each carries a rack and a slot. */
  nodes: { name: string; accelerators: Accelerator[]; isLocated: boolean }[];
  errors: string[];
}

/** What may name a node's host, surest first. A host that is named outright is not guessed at. */
function hostRefs({ metadata: { name, labels, annotations } }: Live): string[] {
  const named = annotations[HOST_KEY] ?? labels[HOST_KEY];
  if (named) return [named];
  const [short = name] = name.split(".");
  // Provisioning ends the name of each node with its BMC MAC.
  const mac = /-([0-9a-f]{12})$/.exec(short)?.[1];
  return [...new Set([name, short, labels["kubernetes.io/hostname"], mac])].filter((ref) => ref !== undefined);
}

/** Undefined only if the inventory was read and has no one such tray. */
async function findHost(store: Store, node: Live): Promise<Component | undefined> {
  for (const ref of hostRefs(node)) {
    try {
      const component = await resolveComponent(store, ref);
      if (carriesTenants(component)) return component;
    } catch (error) {
      if (!(error instanceof RequestError)) throw error;
    }
  }
  return undefined;
}

function wantedLabels(node: Live, host: Component | undefined): Labels {
  const hasNvidia = host?.hardware?.gpus.some(({ vendor }) => /nvidia/i.test(vendor));
  const offered = DEVICE_RESOURCES.find(([, resource]) => Number(dig(node.status, "capacity", resource)) > 0);
  const accelerator = hasNvidia ? "nvidia" : offered?.[0];
  // A device plugin that restarts offers no devices for a while, and that must not evict the exporter.
  const known =
    accelerator ?? (host?.hardware?.gpus.length === 0 ? undefined : node.metadata.labels[NODE_LABELS.accelerator]);
  return {
    ...(host && { [NODE_LABELS.rack]: toLabelValue(host.rack) }),
    ...(host?.slot !== undefined && { [NODE_LABELS.slot]: toLabelValue(String(host.slot)) }),
    ...(known && { [NODE_LABELS.accelerator]: known }),
  };
}

/** The labels that the node ends up with. One that someone else set is changed only if the inventory disagrees. */
async function labelNode(
  node: Live,
  wanted: Labels,
  manager: string,
  write: (labels: Labels) => Promise<void>,
): Promise<Labels> {
  const { labels, managedFields } = node.metadata;
  const fields = managedFields.find((entry) => entry.manager === manager)?.fieldsV1;
  const isOurs = (key: string): boolean => dig(fields, "f:metadata", "f:labels", `f:${key}`) !== undefined;
  const stale = Object.values(NODE_LABELS).filter((key) => isOurs(key) && !(key in wanted));
  const differs = (key: string): boolean => labels[key] !== wanted[key];
  if (stale.length === 0 && !Object.keys(wanted).some(differs)) return labels;
  await write(Object.fromEntries(Object.entries(wanted).filter(([key]) => isOurs(key) || differs(key))));
  const kept = Object.entries(labels).filter(([key]) => !stale.some((other) => other === key));
  return { ...Object.fromEntries(kept), ...wanted };
}

function describeNode(name: string, labels: Labels): NodeReport["nodes"][number] {
  const accelerators = DEVICE_RESOURCES.map(([accelerator]) => accelerator).filter((accelerator) =>
    Object.entries(ACCELERATOR_LABELS[accelerator]).some(([key, value]) => labels[key] === value),
  );
  return { name, accelerators, isLocated: Boolean(labels[NODE_LABELS.rack] && labels[NODE_LABELS.slot]) };
}

/** Never throws. A node whose host cannot be looked up keeps its labels. */
export async function labelNodes(api: KubeApi, store: Store, manager: string): Promise<NodeReport> {
  const report: NodeReport = { nodes: [], errors: [] };
  let writes = 0;

  async function visit(node: Live): Promise<void> {
    let { labels } = node.metadata;
    try {
      labels = await labelNode(node, wantedLabels(node, await findHost(store, node)), manager, async (ours) => {
        if (++writes > MOST_WRITES_A_RUN) throw new Error("waits for the next run");
        await api.labelNode(node, ours, manager);
      });
    } catch (error) {
      report.errors.push(`Node ${node.metadata.name}: ${messageOf(error)}`);
    }
    const described = describeNode(node.metadata.name, labels);
    if (described.accelerators.length > 0) report.nodes.push(described);
  }

  try {
    for await (const page of api.nodes()) await pMap(page, visit, { concurrency: 16 });
  } catch (error) {
    report.errors.push(`Nodes cannot be listed: ${messageOf(error)}`);
  }
  report.errors.sort();
  return report;
}
