engine: kubernetes
namespace: default
autoscaler: Karpenter        # leave it out if nothing adds nodes
nodes:
  - {count: 2, cpus: 31.5, memory: 120GiB, devices: {nvidia.com/gpu: 4},
     labels: {nvidia.com/gpu.product: NVIDIA-L4}, taints: [nvidia.com/gpu=present]}
resource_quotas: [{name: team, hard: {requests.cpu: 64, requests.nvidia.com/gpu: 4}}]
limit_ranges: [{name: sizes, max: {memory: 64Gi}, default: {cpu: 1}}]
queues: [team]
claims: {shared: [ReadWriteMany]}
