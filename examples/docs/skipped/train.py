from google.cloud import aiplatform

aiplatform.CustomJob.from_local_script("train", "task.py", "python:3.12").run()
