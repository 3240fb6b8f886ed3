import { z } from "zod";
import { invalid, parseInput } from "../platform/errors.ts";
import { deleteCluster, requireCluster, saveCluster } from "../telemetry/manage-clusters.ts";
import { deleteMonitor, requireMonitor, saveMonitor } from "../telemetry/manage-monitors.ts";
import { previewOf } from "../telemetry/preview.ts";
import { CLUSTERS, clusters, MONITORS, monitors, viewCluster, viewMonitor } from "../telemetry/records.ts";
import { nameSchema } from "../telemetry/spec/fields.ts";
import { type MonitorRequest, monitorRequestSchema } from "../telemetry/spec/monitor.ts";
import { clusterRequestSchema, clusterViewSchema, monitorChangeSchema, monitorViewSchema } from "../telemetry/views.ts";
import type { TelemetryPorts } from "../telemetry/wake.ts";
import { flagQuery } from "./query.ts";
import { defineRoute, listOf, pagingQuery, type Reply, type Route, type RouteRequest } from "./route.ts";

const named = z.object({ name: nameSchema });
const nameIn = (fields: { name?: string }): string => parseInput(named, fields).name;

const common = { access: "admin", part: "telemetry" } as const;
const dryRunQuery = z.strictObject({ dryRun: flagQuery });

async function save(
  request: RouteRequest<{ dryRun?: boolean }, MonitorRequest>,
  ports: TelemetryPorts,
): Promise<Reply> {
  const { params, body, caller, query } = request;
  const name = nameIn({ name: params.name ?? body.name });
  if ((body.name ?? name) !== name) throw invalid("name: differs from the name in the path");
  const mayReplace = params.name !== undefined;
  const spec = { ...body, name };
  const { monitor, change } = await saveMonitor(ports, spec, { by: caller, mayReplace, ...query });
  const status = mayReplace || query.dryRun ? 200 : 201;
  return { status, body: { ...viewMonitor(monitor, ports.clock.now()), change, ...previewOf(spec) } };
}

const saving = { ...common, query: dryRunQuery, body: monitorRequestSchema, handle: save };

/** Served by a function of their own, so that the main one neither grows nor handles a kubeconfig. */
export const monitorRoutes: Route<unknown, unknown, TelemetryPorts>[] = [
  defineRoute({
    ...saving,
    method: "POST",
    path: "/v1/admin/monitors",
    summary: "Create a monitor",
    replies: { 200: monitorChangeSchema, 201: monitorChangeSchema },
  }),
  defineRoute({
    ...saving,
    method: "PUT",
    path: "/v1/admin/monitors/{name}",
    summary: "Create or replace a monitor",
    replies: { 200: monitorChangeSchema },
  }),
  defineRoute({
    ...common,
    method: "GET",
    path: "/v1/admin/monitors",
    summary: "List monitors",
    query: z.strictObject(pagingQuery),
    replies: { 200: listOf(monitorViewSchema) },
    async handle({ query }, { store, clock }) {
      const { items, next = null } = await monitors.page(store, MONITORS, query);
      return { status: 200, body: { items: items.map((monitor) => viewMonitor(monitor, clock.now())), next } };
    },
  }),
  defineRoute({
    ...common,
    method: "GET",
    path: "/v1/admin/monitors/{name}",
    summary: "Show a monitor, with its conditions and workloads",
    replies: { 200: monitorViewSchema },
    handle: async ({ params }, { store, clock }) => ({
      status: 200,
      body: viewMonitor(await requireMonitor(store, nameIn(params)), clock.now()),
    }),
  }),
  defineRoute({
    ...common,
    method: "DELETE",
    path: "/v1/admin/monitors/{name}",
    summary: "Delete a monitor and its objects, or with orphan only the monitor",
    query: z.strictObject({ orphan: flagQuery }),
    replies: { 202: monitorViewSchema, 204: null },
    async handle({ params, query, caller }, ports) {
      const leaving = await deleteMonitor(ports, nameIn(params), { by: caller, ...query });
      return leaving ? { status: 202, body: viewMonitor(leaving, ports.clock.now()) } : { status: 204 };
    },
  }),
  defineRoute({
    ...common,
    method: "PUT",
    path: "/v1/admin/clusters/{name}",
    summary: "Register a Kubernetes cluster for monitors, or replace its kubeconfig",
    query: dryRunQuery,
    body: clusterRequestSchema,
    replies: { 200: clusterViewSchema },
    handle: async ({ params, body, query, caller }, ports) => ({
      status: 200,
      body: viewCluster(await saveCluster(ports, nameIn(params), body, { by: caller, ...query })),
    }),
  }),
  defineRoute({
    ...common,
    method: "GET",
    path: "/v1/admin/clusters",
    summary: "List the registered clusters",
    query: z.strictObject(pagingQuery),
    replies: { 200: listOf(clusterViewSchema) },
    async handle({ query }, { store }) {
      const { items, next = null } = await clusters.page(store, CLUSTERS, query);
      return { status: 200, body: { items: items.map(viewCluster), next } };
    },
  }),
  defineRoute({
    ...common,
    method: "GET",
    path: "/v1/admin/clusters/{name}",
    summary: "Show a registered cluster, never its kubeconfig",
    replies: { 200: clusterViewSchema },
    handle: async ({ params }, { store }) => ({
      status: 200,
      body: viewCluster(await requireCluster(store, nameIn(params))),
    }),
  }),
  defineRoute({
    ...common,
    method: "DELETE",
    path: "/v1/admin/clusters/{name}",
    summary: "Forget a cluster that has no monitors, and delete its kubeconfig",
    replies: { 204: null },
    async handle({ params }, ports) {
      await deleteCluster(ports, nameIn(params));
      return { status: 204 };
    },
  }),
];
