- id: gonogo
  name: gonogo check
  description: Say GO or NO-GO for job files and launch scripts.
  language: golang
  entry: gonogo check --only-jobs
  types_or: [yaml, json, shell]
