name: finetune
resources:
  infra: gcp
  accelerators: {L4:1, A100:1}
  memory: 40+
  use_spot: true
run: python finetune.py
