submit:
	gcloud batch jobs submit --location us-central1 --config job.json
