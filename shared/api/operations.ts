import { z } from "zod";
import { rackNameSchema } from "../inventory/names.ts";
import type { SitePorts } from "../managers/site-ports.ts";
import { admit } from "../operations/admission/admit.ts";
import { dryRun } from "../operations/admission/dry-run.ts";
import { dryRunRetry, retryOperation } from "../operations/admission/retry.ts";
import { selectTargets } from "../operations/admission/targets.ts";
import { controlOperation } from "../operations/controls.ts";
import { type Operation, requireOperation } from "../operations/operation.ts";
import { operationStateSchema, outcomeSchema } from "../operations/outcomes.ts";
import { listOperations, listResults, listTasks, viewOperation } from "../operations/queries.ts";
import {
  type AdminRequest,
  adminRequestSchema,
  controlRequestSchema,
  operationRequestSchema,
} from "../operations/request.ts";
import {
  dryRunViewSchema,
  operationViewSchema,
  resultViewSchema,
  retryDryRunViewSchema,
  taskViewSchema,
} from "../operations/views.ts";
import type { Page } from "../platform/ports.ts";
import { idempotencyKeyOf } from "./idempotency-key.ts";
import { defineRoute, listOf, pagingQuery, type Reply, type Route, type RouteRequest } from "./route.ts";

async function reply(status: number, operation: Operation, { store, clock }: SitePorts): Promise<Reply> {
  return { status, body: await viewOperation(store, operation, clock.now()) };
}

const list = ({ items, next }: Page<unknown>): Reply => ({ status: 200, body: { items, next: next ?? null } });

async function submit(
  { body, headers, caller }: RouteRequest<unknown, AdminRequest>,
  ports: SitePorts,
): Promise<Reply> {
  if (body.dryRun)
    return { status: 200, body: await dryRun(ports, body, await selectTargets(ports.store, body.target)) };
  const idempotencyKey = idempotencyKeyOf(headers);
  return reply(202, await admit(ports, body, { requestedBy: caller, idempotencyKey }), ports);
}

const submission = {
  method: "POST",
  headers: {
    "Idempotency-Key": "The same key and body give the same operation. The same key with another body is a 409.",
  },
  replies: { 200: dryRunViewSchema, 202: operationViewSchema },
  handle: submit,
} as const;

const CONTROLS = {
  cancel: "Stop sending commands, and undo what was changed in NICo",
  pause: "Let the racks that have begun finish, and begin no other",
  resume: "Go on after a pause, accepting the failures so far",
} as const;

const control = (kind: keyof typeof CONTROLS): Route =>
  defineRoute({
    method: "POST",
    path: `/v1/operations/{id}/${kind}`,
    access: "operate",
    summary: CONTROLS[kind],
    body: controlRequestSchema,
    replies: { 200: operationViewSchema },
    handle: async ({ params: { id = "" }, body, caller }, ports) =>
      reply(200, await controlOperation(ports, id, { kind, by: caller, reason: body.reason }), ports),
  });

export const operationRoutes: Route[] = [
  defineRoute({
    ...submission,
    path: "/v1/operations",
    access: "operate",
    summary: "Start an operation, or with dryRun see what it would do",
    body: operationRequestSchema,
  }),
  defineRoute({
    ...submission,
    path: "/v1/admin/operations",
    access: "admin",
    summary: "Start an operation that may override the tenant guard",
    body: adminRequestSchema,
  }),
  defineRoute({
    method: "GET",
    path: "/v1/operations",
    access: "read",
    summary: "List operations, newest first",
    query: z.strictObject({
      rack: rackNameSchema.optional(),
      component: z.string().min(1).optional(),
      state: operationStateSchema.optional(),
      ...pagingQuery,
    }),
    replies: { 200: listOf(operationViewSchema) },
    handle: async ({ query }, { store, clock }) => list(await listOperations(store, query, clock.now())),
  }),
  defineRoute({
    method: "GET",
    path: "/v1/operations/{id}",
    access: "read",
    summary: "Show an operation",
    replies: { 200: operationViewSchema },
    handle: async ({ params: { id = "" } }, ports) => reply(200, await requireOperation(ports.store, id), ports),
  }),
  defineRoute({
    method: "GET",
    path: "/v1/operations/{id}/tasks",
    access: "read",
    summary: "List an operation's racks, with their waves and stages",
    query: z.strictObject(pagingQuery),
    replies: { 200: listOf(taskViewSchema) },
    handle: async ({ params: { id = "" }, query }, { store }) =>
      list(await listTasks(store, await requireOperation(store, id), query)),
  }),
  defineRoute({
    method: "GET",
    path: "/v1/operations/{id}/results",
    access: "read",
    summary: "List the outcome for each component, in pages of whole racks",
    query: z.strictObject({
      rack: rackNameSchema.optional(),
      outcome: outcomeSchema.optional(),
      next: pagingQuery.next,
    }),
    replies: { 200: listOf(resultViewSchema) },
    handle: async ({ params: { id = "" }, query }, { store }) =>
      list(await listResults(store, await requireOperation(store, id), query)),
  }),
  control("cancel"),
  control("pause"),
  control("resume"),
  defineRoute({
    method: "POST",
    path: "/v1/operations/{id}/retry",
    access: "operate",
    summary: "Start a new operation for the components that did not succeed, or with dryRun see what it would do",
    body: controlRequestSchema.extend({ dryRun: z.boolean().optional() }),
    replies: { 200: retryDryRunViewSchema, 202: operationViewSchema },
    handle: async ({ params: { id = "" }, body, caller }, ports) =>
      body.dryRun
        ? { status: 200, body: await dryRunRetry(ports, id) }
        : reply(202, await retryOperation(ports, id, caller, body.reason), ports),
  }),
];
