gonogo: 1
name: detector
engine: vertex
regions: [us-central1]
jobs:
  train:
    run: python -m detector.train
    resources: {accelerator: A100}
  eval:
    companion: true
    run: python -m detector.evaluate
    resources: {accelerator: L4}
