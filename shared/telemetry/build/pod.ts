import { createHash } from "node:crypto";
import { canonicalJson } from "../../platform/canonical.ts";
import { CONFIG_HASH } from "../labels.ts";
import type { KubeObject } from "../objects.ts";
import type { Mapping, PodSpec, Variable } from "../spec/fields.ts";
import type { Part } from "./part.ts";

/** A volume, and where the container sees it. */
export interface Mount {
  name: string;
  path: string;
  source: Mapping;
}

/** What a builder decides about its pod. What the spec says is laid over it. */
export interface PodPlan {
  containerName: string;
  /** Each is mounted in its directory, and a change to any rolls the pods. */
  configs: { volume: string; directory: string; configMap: KubeObject }[];
  mounts?: Mount[];
  env?: Variable[];
  container?: Mapping;
  pod?: Mapping;
  moreContainers?: Mapping[];
}

export interface PodTemplate {
  metadata: { labels: Record<string, string>; annotations: Record<string, string> };
  spec: Mapping;
}

export const fromField = (name: string, fieldPath: string): Variable => ({
  name,
  valueFrom: { fieldRef: { apiVersion: "v1", fieldPath } },
});

/** By name, so that the order in a file never rolls a pod. */
export function sortedArgs(args: PodSpec["args"] = {}): [flag: string, value: string][] {
  return Object.keys(args)
    .sort()
    .map((key) => [`--${key}`, String(args[key])]);
}

export const joinedArgs = (args: PodSpec["args"]): string[] => sortedArgs(args).map((pair) => pair.join("="));

/** The last of each key wins, since the API server refuses a list that repeats one. */
function lastOfEach<T>(items: T[], key: (item: T) => string): T[] {
  return [...new Map(items.map((item) => [key(item), item])).values()];
}

function configMount({ volume, directory, configMap }: PodPlan["configs"][number]): Mount {
  // The agent loads every file in its directory, and a key that someone else adds survives an apply.
  const items = Object.keys(configMap.data as Mapping).map((key) => ({ key, path: key }));
  return { name: volume, path: directory, source: { configMap: { name: configMap.metadata.name, items } } };
}

export function podTemplate({ pod, image, labels, serviceAccount }: Part, plan: PodPlan): PodTemplate {
  const mounts = [...plan.configs.map(configMount), ...(plan.mounts ?? [])];
  const configs = canonicalJson(plan.configs.map(({ configMap }) => configMap.data));
  const container = {
    name: plan.containerName,
    image,
    imagePullPolicy: pod.imagePullPolicy,
    ...plan.container,
    env: lastOfEach([...(plan.env ?? []), ...(pod.env ?? [])], ({ name }) => name),
    resources: pod.resources,
    securityContext: pod.securityContext ?? plan.container?.securityContext,
    volumeMounts: lastOfEach(
      [...mounts.map(({ name, path }) => ({ name, mountPath: path, readOnly: true })), ...(pod.volumeMounts ?? [])],
      ({ mountPath }) => mountPath,
    ),
  };
  return {
    metadata: {
      labels,
      annotations: { ...pod.podAnnotations, [CONFIG_HASH]: createHash("sha256").update(configs).digest("hex") },
    },
    spec: {
      serviceAccountName: serviceAccount,
      imagePullSecrets: pod.imagePullSecrets?.map((name) => ({ name })),
      nodeSelector: { "kubernetes.io/os": "linux", ...pod.nodeSelector },
      affinity: pod.affinity,
      tolerations: pod.tolerations,
      priorityClassName: pod.priorityClassName,
      runtimeClassName: pod.runtimeClassName,
      ...plan.pod,
      containers: [container, ...(plan.moreContainers ?? [])],
      volumes: lastOfEach(
        [...mounts.map(({ name, source }) => ({ name, ...source })), ...(pod.volumes ?? [])],
        ({ name }) => name,
      ),
    },
  };
}
