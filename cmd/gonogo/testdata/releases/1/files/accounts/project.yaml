project: demo-project
date: 2026-12-25T00:00:00Z
billing: true
apis: [compute.googleapis.com, batch.googleapis.com, aiplatform.googleapis.com, logging.googleapis.com, storage.googleapis.com, secretmanager.googleapis.com]
service_accounts: [runner@demo-project.iam.gserviceaccount.com]
policies: {gcp.resourceLocations: {allowed: ["in:us-locations"]}}
subnets: [{name: default, network: default, region: us-central1, private_access: true}]
quotas:
  - {metric: NVIDIA_L4_GPUS, region: us-central1, limit: 4, usage: 1}
  - {metric: GPUS_ALL_REGIONS, limit: 8}
