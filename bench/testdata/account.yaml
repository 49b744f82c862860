quotas:
  - {metric: CPUS, limit: 24}
  - {metric: N2_CPUS, limit: 8}
  - {metric: N2D_CPUS, limit: 8}
  - {metric: NVIDIA_L4_GPUS, limit: 1}
  - {metric: SSD_TOTAL_GB, limit: 500}
  - {metric: CPUS_ALL_REGIONS, limit: 32}
  - {metric: GPUS_ALL_REGIONS, limit: 1}
