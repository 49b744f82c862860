resources:
  infra: gcp/us-central1
  instance_type: n1-standard-8
  accelerators: L4
run: python train.py
