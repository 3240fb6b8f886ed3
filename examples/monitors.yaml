# From the cluster of cluster.yaml to GPU metrics:
#   rackwright resources kubeconfig training --output training.kubeconfig
#   rackwright monitors register training --kubeconfig training.kubeconfig
#   rackwright monitors policy examples/monitors.yaml    # give this to an IAM user, and put its key in ./credentials
#   export KUBECONFIG=training.kubeconfig
#   kubectl create namespace rackwright-telemetry
#   kubectl create secret generic aws-credentials --namespace rackwright-telemetry --from-file credentials
#   rackwright monitors apply examples/monitors.yaml

# GPU metrics in CloudWatch: every field by rack, and use, temperature, power and XID errors by slot too.
name: gpus
cluster: training
dcgm:
  # k3s does not make NVIDIA's container runtime the default.
  runtimeClassName: nvidia
  extraFields:
    - { name: DCGM_FI_DEV_SM_CLOCK, type: gauge }
publisher:
  region: us-east-1
  credentials:
    secret: aws-credentials
---
# An agent on every node, to which jobs send their own metrics.
name: jobs
cluster: training
agent:
  mode: daemonset
  credentials:
    secret: aws-credentials
  config:
    agent:
      region: us-east-1
    metrics:
      namespace: Training
      metrics_collected:
        statsd:
          service_address: ":8125"
    logs:
      metrics_collected:
        emf: {}
