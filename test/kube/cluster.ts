import { RequestContext } from "@kubernetes/client-node";
import { inject } from "vitest";
import { connectKube, hasStatus } from "../../shared/telemetry/kube/client.ts";
import { writeKubeconfig } from "../../shared/telemetry/kube/kubeconfig.ts";

export const access = inject("access");
export const kubeconfig = writeKubeconfig(access);

const connection = connectKube(access);

function send(method: string, path: string, body?: object, contentType = "application/json") {
  const request = new RequestContext(access.server + path, method);
  request.setHeaderParam("Content-Type", contentType);
  request.setBody(JSON.stringify(body));
  return connection.send(request);
}

/** The cluster as its administrator sees it. */
export const kube = {
  get: (path: string) =>
    send("GET", path).catch((error) => (hasStatus(error, 404) ? undefined : Promise.reject(error))),
  create: (path: string, body: object) => send("POST", path, body),
  patch: (path: string, body: object) => send("PATCH", path, body, "application/merge-patch+json"),
  delete: (path: string) => send("DELETE", path),
};

export const daemonSet = (namespace: string, name: string) =>
  `/apis/apps/v1/namespaces/${namespace}/daemonsets/${name}`;
