# Four GPU hosts of one rack, a network, and a k3s cluster on them. monitors.yaml goes on to GPU metrics.
#   rackwright apply -f examples/cluster.yaml
name: training
resources:
  gpus:
    type: Scheduler
    count: 4
    minMemoryGiB: 512
    gpu:
      min: 4
      vendor: NVIDIA
      model: GB200
    placement: same-rack

  fabric:
    type: Network
    tenant: research
    segments:
      nodes:
        prefix: 172.20.0.0/24

  cluster:
    type: Kubernetes
    # The first host is the server. Change the scheduler's count to add or remove workers.
    hosts: gpus
    segment: fabric/nodes
    version: v1.33.4+k3s1
    os:
      # Your own installer, for a system that runs cloud-init.
      ipxe: |
        #!ipxe
        chain https://boot.example.com/ubuntu-24.04-arm64.ipxe
    # NVIDIA's driver and container toolkit. Leave it out if your system has them.
    nvidiaDriver: 580
    # kubectl needs no SSH. If you want it too, add the keys now: a later change reinstalls the hosts.
    # sshKeys: [ssh-ed25519 AAAA... you@example.com]
    env:
      NCCL_DEBUG: WARN
    mounts:
      - device: /dev/nvme1n1
        path: /scratch
        filesystem: xfs
    logs:
      host: syslog.example.com
    labels:
      team: research
