import { once } from "node:events";
import { constants, createSecureServer, type Http2ServerRequest, type Http2Session } from "node:http2";
import type { AddressInfo } from "node:net";
import type { TLSSocket } from "node:tls";
import type { DescMethodUnary } from "@bufbuild/protobuf";
import { ConnectError, createContextKey, createContextValues } from "@connectrpc/connect";
import { connectNodeAdapter } from "@connectrpc/connect-node";
import { forge } from "../../shared/nico/wire.ts";
import { type Certificates, identityOf } from "./certificates.ts";
import type { Identity } from "./rpc/call.ts";
import { ReplyLost } from "./rpc/service.ts";
import type { NicoSimulator } from "./simulator.ts";

export interface NicoServer {
  /** `127.0.0.1:PORT` */
  address: string;
  close(): Promise<void>;
}

const HOST = "127.0.0.1";
const MAX_REQUEST_BYTES = 4 * 1024 * 1024;
const REBIND_DELAY_MS = 100;
const { methods } = forge.Forge;
const methodsByPath = new Map(methods.map((method) => [`/${forge.Forge.typeName}/${method.name}`, method]));
const requestKey = createContextKey<Http2ServerRequest | undefined>(undefined);

/** Serves a simulator over gRPC with mutual TLS, on a free loopback port. */
export async function serveNico(
  { service }: NicoSimulator,
  certificates: Pick<Certificates, "ca" | "server">,
): Promise<NicoServer> {
  const identities = new WeakMap<Http2Session, Identity>();
  const identify = (request: Http2ServerRequest | undefined): Identity =>
    (request?.stream.session && identities.get(request.stream.session)) ?? "anonymous";

  const grpc = connectNodeAdapter({
    connect: false,
    grpcWeb: false,
    readMaxBytes: MAX_REQUEST_BYTES,
    contextValues: (request) => createContextValues().set(requestKey, request as Http2ServerRequest),
    routes(router) {
      for (const method of methods) {
        router.rpc(method as DescMethodUnary, async (message, { values }) => {
          const request = values.get(requestKey);
          try {
            return { ...(await service.start(method, message, identify(request)).reply) };
          } catch (error) {
            if (error instanceof ReplyLost) request?.stream.close(constants.NGHTTP2_INTERNAL_ERROR);
            throw ConnectError.from(error);
          }
        });
      }
    },
  });

  // A client certificate is optional, as in NICo.
  const tls = { ...certificates.server, ca: certificates.ca, requestCert: true, rejectUnauthorized: false };
  const server = createSecureServer(tls, (request, response) => {
    if (service.admit(methodsByPath.get(request.url), identify(request))) grpc(request, response);
    else response.writeHead(403).end();
  });

  const sockets = new Set<{ destroy(): void }>();
  server.on("connection", (socket) => {
    sockets.add(socket);
    socket.once("close", () => sockets.delete(socket));
  });
  server.on("session", (session) => {
    const socket = session.socket as TLSSocket;
    const certificate = socket.getPeerX509Certificate();
    // One that is expired, or from another authority, ends the connection.
    if (certificate && !socket.authorized) session.destroy();
    else if (certificate) identities.set(session, identityOf(certificate));
  });

  await once(server.listen(0, HOST), "listening");
  const { port } = server.address() as AddressInfo;

  // While NICo is down nothing listens, so that clients meet a real refused connection.
  let open = true;
  let closed = false;
  function followFaults(): void {
    const wanted = !closed && !service.down;
    if (wanted === open) return;
    open = wanted;
    if (wanted) server.listen(port, HOST);
    else {
      server.close();
      for (const socket of sockets) socket.destroy();
    }
  }
  server.on("error", () => {
    // Another process borrowed the port meanwhile.
    open = false;
    setTimeout(followFaults, REBIND_DELAY_MS).unref();
  });
  service.faults.on("change", followFaults);
  followFaults();

  return {
    address: `${HOST}:${port}`,
    async close() {
      const stopped = open ? once(server, "close") : undefined;
      closed = true;
      service.faults.off("change", followFaults);
      followFaults();
      await stopped;
    },
  };
}
