import {
  createConfiguration,
  HttpMethod,
  type KubernetesObject,
  KubernetesObjectApi,
  PatchStrategy,
  type RequestContext,
  ServerConfiguration,
} from "@kubernetes/client-node";
import type { KubeConnection } from "./client.ts";

/**
 * The library's client for objects of any kind, with bodies left as they are. Its models drop each field that they do
 * not know, which would hide a misspelt one from the API server, and lose the page token of an add-on's list.
 */
export class ObjectClient extends KubernetesObjectApi {
  constructor(private readonly connection: KubeConnection) {
    super(createConfiguration({ baseServer: new ServerConfiguration(connection.server, {}) }));
  }

  groups(): Promise<unknown> {
    return this.requestPromise(this.configuration.baseServer.makeRequestContext("/apis", HttpMethod.GET));
  }

  async has(apiVersion: string, kind: string): Promise<boolean> {
    return (await this.resource(apiVersion, kind)) !== undefined;
  }

  async apply(object: KubernetesObject, fieldManager: string): Promise<unknown> {
    const query = new URLSearchParams({ fieldManager, force: "true", fieldValidation: "Strict" });
    const path = `${await this.specUriPath(object, "patch")}?${query}`;
    return this.write(HttpMethod.PATCH, path, PatchStrategy.ServerSideApply, object);
  }

  async tryCreate(object: KubernetesObject): Promise<unknown> {
    const path = `${await this.specUriPath(object, "create")}?dryRun=All`;
    return this.write(HttpMethod.POST, path, "application/json", object);
  }

  private write(method: HttpMethod, path: string, contentType: string, object: KubernetesObject): Promise<unknown> {
    const request = this.configuration.baseServer.makeRequestContext(path, method);
    request.setHeaderParam("Content-Type", contentType);
    request.setBody(JSON.stringify(object));
    return this.requestPromise(request);
  }

  protected override requestPromise<Reply>(request: RequestContext): Promise<Reply> {
    return this.connection.send(request) as Promise<Reply>;
  }
}
