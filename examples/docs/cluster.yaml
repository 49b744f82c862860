engine: slurm
max_array_size: 1001
partitions: [{name: short, default: true, max_time: 4h}, {name: gpu, max_time: 2-00:00:00}]
nodes:
  - {count: 40, cpus: 64, memory: 250GiB, partitions: [short]}
  - {count: 4, cpus: 64, memory: 500GiB, devices: {"gpu:a100": 4}, features: [ib], partitions: [gpu]}
associations: [{account: lab, qos: [normal]}]
qos: [{name: normal, max_time: 24h, per_user: {cpu: 256, gres/gpu: 8}}]
