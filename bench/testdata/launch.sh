#!/bin/bash
BUCKET=gs://demo-bucket
dsub --project demo-project --regions us-central1 --logging "$BUCKET/logs" \
  --image us-docker.pkg.dev/demo-project/ml/align:1 --min-cores 4 --min-ram 16 \
  --input READS="$BUCKET/reads.fastq" --command 'align "$READS"'
