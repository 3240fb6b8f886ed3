import { z } from "zod";
import { durationText } from "../platform/duration.ts";
import { parseInput } from "../platform/errors.ts";
import { applySet, destroySet } from "../provisioning/admit.ts";
import { issueKubeconfig } from "../provisioning/kubeconfig.ts";
import { readSet } from "../provisioning/read.ts";
import { SETS, sets, summaryOf } from "../provisioning/set.ts";
import { nameSchema } from "../provisioning/spec.ts";
import {
  type ApplyResult,
  applyRequestSchema,
  applyResultSchema,
  kubeconfigRequestSchema,
  kubeconfigViewSchema,
  reasonSchema,
  setSummarySchema,
  setViewSchema,
} from "../provisioning/views.ts";
import { flagQuery } from "./query.ts";
import { defineRoute, listOf, pagingQuery, type Reply, type Route } from "./route.ts";

const nameIn = (params: Record<string, string>): string => parseInput(z.object({ set: nameSchema }), params).set;
const replyWith = (body: ApplyResult): Reply => ({ status: body.changed && !body.dryRun ? 202 : 200, body });

/** Served by a function of their own, whose `nico` has the SiteAgent identity. */
export const resourceRoutes: Route[] = [
  defineRoute({
    method: "GET",
    path: "/v1/resources",
    access: "read",
    part: "provisioning",
    summary: "List the sets of provisioned resources",
    query: z.strictObject(pagingQuery),
    replies: { 200: listOf(setSummarySchema) },
    async handle({ query }, { store }) {
      const { items, next = null } = await sets.page(store, SETS, query);
      return { status: 200, body: { items: items.filter(({ state }) => state !== "destroyed").map(summaryOf), next } };
    },
  }),
  defineRoute({
    method: "GET",
    path: "/v1/resources/{set}",
    access: "read",
    part: "provisioning",
    summary: "Read a set's inputs, outputs and drift",
    replies: { 200: setViewSchema },
    handle: async ({ params }, ports) => ({ status: 200, body: await readSet(ports, nameIn(params)) }),
  }),
  defineRoute({
    method: "PUT",
    path: "/v1/resources/{set}",
    access: "operate",
    part: "provisioning",
    summary: "Create or update a set, or preview that",
    body: applyRequestSchema,
    replies: { 200: applyResultSchema, 202: applyResultSchema },
    handle: async ({ params, body, caller }, ports) =>
      replyWith(await applySet(ports, nameIn(params), body, { requestedBy: caller })),
  }),
  defineRoute({
    method: "DELETE",
    path: "/v1/resources/{set}",
    access: "operate",
    part: "provisioning",
    summary: "Destroy a set, which wipes its hosts, or preview that",
    query: z.strictObject({
      dryRun: flagQuery,
      /** Also a set that CloudFormation manages. */
      force: flagQuery,
      timeout: durationText.optional(),
      reason: reasonSchema.optional(),
    }),
    replies: { 200: applyResultSchema, 202: applyResultSchema },
    handle: async ({ params, query, caller }, ports) =>
      replyWith(
        await destroySet(ports, nameIn(params), { ...query, dryRun: query.dryRun ?? false }, { requestedBy: caller }),
      ),
  }),
  defineRoute({
    method: "POST",
    path: "/v1/admin/resources/{set}/kubeconfig",
    access: "admin",
    part: "provisioning",
    summary: "Issue an administrator's kubeconfig for a set's cluster",
    body: kubeconfigRequestSchema,
    replies: { 200: kubeconfigViewSchema },
    handle: async ({ params, body, caller }, ports) => ({
      status: 200,
      body: await issueKubeconfig(ports, nameIn(params), body, caller),
    }),
  }),
];
