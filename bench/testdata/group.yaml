gonogo: 1
engine: batch
jobs:
  prepare: {run: python prepare.py, tasks: 4, resources: {cpus: 6, memory: 20GiB}}
  train: {run: python train.py, after: prepare, resources: {accelerator: [L4, V100, A100], cpus: 8}}
  eval: {run: python evaluate.py, companion: true, resources: {accelerator: [L4, none], cpus: 4}}
