/**
 * Every kind that a builder can make, in the order of applying. The builders are typed by this table and pruning
 * walks it, so no kind can be made and then left behind.
 */
export const KINDS = {
  ServiceAccount: { apiVersion: "v1" },
  ClusterRole: { apiVersion: "rbac.authorization.k8s.io/v1", clusterWide: true },
  ClusterRoleBinding: { apiVersion: "rbac.authorization.k8s.io/v1", clusterWide: true },
  ConfigMap: { apiVersion: "v1" },
  Service: { apiVersion: "v1" },
  DaemonSet: { apiVersion: "apps/v1" },
  Deployment: { apiVersion: "apps/v1" },
  StatefulSet: { apiVersion: "apps/v1" },
  PodDisruptionBudget: { apiVersion: "policy/v1" },
  HorizontalPodAutoscaler: { apiVersion: "autoscaling/v2" },
  Ingress: { apiVersion: "networking.k8s.io/v1" },
  Route: { apiVersion: "route.openshift.io/v1", addOn: true },
  ServiceMonitor: { apiVersion: "monitoring.coreos.com/v1", addOn: true },
  PodMonitor: { apiVersion: "monitoring.coreos.com/v1", addOn: true },
} as const satisfies Record<string, KindInfo>;

export interface KindInfo {
  apiVersion: string;
  clusterWide?: boolean;
  /** A cluster may not have this kind at all. */
  addOn?: boolean;
}

export type Kind = keyof typeof KINDS;

export const ALL_KINDS = Object.keys(KINDS) as Kind[];

export const infoOf = (kind: Kind): KindInfo => KINDS[kind];

/** Enough to find an object. */
export interface ObjectAddress {
  kind: Kind;
  metadata: { name: string; namespace?: string };
}

export interface KubeObject extends ObjectAddress {
  apiVersion: string;
  metadata: { name: string; namespace?: string; labels: Record<string, string>; annotations?: Record<string, string> };
  [field: string]: unknown;
}

/** Unique in a cluster, and readable: `DaemonSet telemetry/gpus-dcgm`. */
export function describeObject({ kind, metadata: { namespace, name } }: ObjectAddress): string {
  return `${kind} ${namespace ? `${namespace}/` : ""}${name}`;
}
