project: demo-project
apis: [aiplatform.googleapis.com]
quotas:
  - {metric: custom_model_training_nvidia_a100_gpus, limit: 1}
  - {metric: custom_model_training_nvidia_l4_gpus, region: us-central1, limit: 0}
  - {metric: custom_model_training_nvidia_l4_gpus, region: us-east1, limit: 2}
  - {metric: custom_model_training_a2_cpus, limit: 96}
  - {metric: custom_model_training_g2_cpus, limit: 96}
  - {metric: custom_model_training_pd_ssd, limit: 1000}
