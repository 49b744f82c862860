jobId: eval
trainingInput:
  scaleTier: BASIC_GPU
  region: us-central1
  masterConfig: {imageUri: gcr.io/demo-project/detector:1}
