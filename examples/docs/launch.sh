#!/bin/bash
BUCKET=gs://demo-bucket
python count.py --runner DataflowRunner --project demo-project --region us-central1 \
  --temp_location "gs://$BUCKET/tmp"
