// An administrator's access to a provisioned cluster. Each has a key of its own, which is stored nowhere.
import { toTimestamp } from "../platform/clock.ts";
import { toMilliseconds } from "../platform/duration.ts";
import { conflict, invalid, notFound } from "../platform/errors.ts";
import { BACKDATED_MS, readAuthorities } from "./authorities.ts";
import { endpointAt } from "./cloud-init.ts";
import type { ProvisioningPorts } from "./ports.ts";
import { noSuchSet } from "./read.ts";
import { authoritiesSecret, clustersOf } from "./secrets.ts";
import { kept, type ResourceSet, setKey, sets } from "./set.ts";
import type { KubeconfigRequest, KubeconfigView } from "./views.ts";
import { issue } from "./x509.ts";

/** The most that X.509 allows in a common name. */
const LONGEST_USER = 64;

function chooseCluster(set: ResourceSet, asked: string | undefined): string {
  const all = clustersOf(set);
  const [cluster, another] = all.filter((name) => name === (asked ?? name));
  if (!cluster) throw notFound(`The set ${set.name} has no Kubernetes resource${asked ? ` named ${asked}` : ""}`);
  if (another) throw invalid(`cluster: is required, since the set has several: ${all.join(", ")}`);
  return cluster;
}

export async function issueKubeconfig(
  { store, secrets, clock }: ProvisioningPorts,
  name: string,
  request: KubeconfigRequest,
  caller: string,
): Promise<KubeconfigView> {
  const set = await sets.get(store, setKey(name));
  if (!set) throw noSuchSet(name);
  const cluster = chooseCluster(set, request.cluster);
  const instance = kept(set.instances).find(({ resource, role }) => resource === cluster && role === "server");
  if (!instance?.address) throw conflict(`The server of ${cluster} has no address yet. Wait until the set is ready`);
  if (!instance.hasAuthorities) {
    throw conflict(
      `${cluster} was installed by a release that issued no kubeconfig. Copy /etc/rancher/k3s/k3s.yaml from ` +
        `${instance.host.name}, or reinstall the cluster`,
    );
  }
  const secret = authoritiesSecret(set, cluster);
  const authorities = await readAuthorities(secrets, secret);
  if (!authorities) throw conflict(`Secrets Manager no longer has the authorities of ${cluster}, ${secret}`);

  const to = clock.now() + toMilliseconds(request.validFor);
  // The cluster's audit log then says who asked.
  const user = { name: caller.split(":").at(-1)?.slice(-LONGEST_USER) || "rackwright", group: "system:masters" };
  const { cert, key } = issue({ ...user, from: clock.now() - BACKDATED_MS, to }, authorities.client);
  const encoded = (text: string): string => Buffer.from(text).toString("base64");
  const [server, context] = [endpointAt(instance.address), `${name}-${cluster}`];
  const kubeconfig = {
    apiVersion: "v1",
    kind: "Config",
    "current-context": context,
    contexts: [{ name: context, context: { cluster: context, user: context } }],
    clusters: [{ name: context, cluster: { server, "certificate-authority-data": encoded(authorities.server.cert) } }],
    users: [{ name: context, user: { "client-certificate-data": encoded(cert), "client-key-data": encoded(key) } }],
  };
  return { cluster, server, expiresAt: toTimestamp(to), kubeconfig: JSON.stringify(kubeconfig, null, 2) };
}
