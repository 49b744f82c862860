gonogo: 1
engine: vertex
regions: us-central1
staging: gs://data/staging
image: us-docker.pkg.dev/demo-project/ml/tool:1
args: [echo, trained]
resources: {machine: g2-standard-4, accelerator: L4, provisioning: on-demand}
