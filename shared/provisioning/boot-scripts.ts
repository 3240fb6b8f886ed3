// The shell that a host runs at its first boot. A user's text appears in it only inside single quotes.
import type { WorkloadSpec } from "./spec.ts";

export const quoted = (text: string): string => `'${text.replaceAll("'", "'\\''")}'`;

const DOWNLOAD = "curl --fail --silent --show-error --location --globoff --retry 10 --output";

/** From NVIDIA's repository for Ubuntu. The modules are the open ones, which Grace Hopper and Blackwell need. */
export function driverLines(branch: number): string[] {
  const keyring = "/etc/rackwright/cuda-keyring.deb";
  const apt = "apt-get --yes -o DPkg::Lock::Timeout=600 -o Acquire::Retries=5";
  return [
    "export DEBIAN_FRONTEND=noninteractive",
    `system=$(. /etc/os-release && echo "$ID$VERSION_ID" | tr -d .)`,
    "arch=$(uname -m | sed s/aarch64/sbsa/)",
    `${DOWNLOAD} ${keyring} "https://developer.download.nvidia.com/compute/cuda/repos/$system/$arch/cuda-keyring_1.1-1_all.deb"`,
    `${apt} install ${keyring}`,
    `${apt} update`,
    // A pin counts only from apt's next run.
    `${apt} install nvidia-driver-pinning-${branch} "linux-headers-$(uname -r)"`,
    `${apt} install nvidia-open nvidia-container-toolkit`,
    "modprobe --remove nouveau || true",
    "modprobe nvidia",
  ];
}

/** cloud-init goes on after a failure, and work would then fill the system's disk, or find no GPU. */
export function checkLines({ mounts, nvidiaDriver }: WorkloadSpec): string[] {
  return [...mounts.map(({ path }) => `mountpoint ${quoted(path)}`), ...(nvidiaDriver ? ["nvidia-smi -L"] : [])];
}

export function startLines(spec: WorkloadSpec, isWorker: boolean): string[] {
  if (spec.type === "Deployment") return spec.command ? [`exec ${spec.command.map(quoted).join(" ")}`] : [];
  const installer = "/etc/rackwright/install-k3s.sh";
  return [
    `${DOWNLOAD} ${installer} ${quoted(spec.installUrl)}`,
    `INSTALL_K3S_VERSION=${quoted(spec.version)} sh ${installer} ${isWorker ? "agent" : "server"}`,
  ];
}

/** Asks the cluster with the kubelet's own credentials, which a worker has too. */
export function nodeReadyLines(hostname: string): string[] {
  const kubectl = "k3s kubectl --kubeconfig /var/lib/rancher/k3s/agent/kubelet.kubeconfig --request-timeout 10s";
  const status = `jsonpath={.status.conditions[?(@.type=="Ready")].status}`;
  return [
    'PATH="$PATH:/usr/local/bin:/opt/bin"',
    "command -v k3s",
    `until [ "$(${kubectl} get node ${quoted(hostname)} -o ${quoted(status)})" = True ]; do sleep 10; done`,
  ];
}

/**
 * Core only waits for this call: it is NICo's REST service, which we pass by, that adds it to user data. The DPU answers
 * on 7777 from its agent, or on 80 from a metadata service of its own, and takes ten calls a minute.
 */
export const CALL_HOME_LINES = [
  "for try in $(seq 30); do",
  "  for port in 7777 80; do",
  `    curl --fail --silent --show-error --noproxy '*' --max-time 20 --data '' "http://169.254.169.254:$port/latest/meta-data/phone_home" && exit`,
  "  done",
  "  sleep 20",
  "done",
  "exit 1",
];
