- id: input/object
  explains: [input/missing]
  codes: NoSuchKey NoSuchBucket BucketNotFoundException MissingInputException
  match: |
    no such object
    no (urls|files|objects) (matched|found matching|match pattern|found based on the file pattern)
    (urls|url) matched no objects
    one or more urls matched no
    (specified |)(bucket|key) ~ does not exist
    (bucket|object) (doesn't|does not) exist
    (not found|no such file or directory|does not exist|unable to find|could not find|cannot find|missing file) ~ `gs://`
    `gs://` ~ (not found|does not exist|no such file|doesn't exist)
    404 ~ storage googleapis com
    not found (table|dataset)
    no files matched spec
    input path does not exist
    missing input files
    (does not|did not|doesn't) match any files
    no such file ~ `gs://`
    check if the source object
  read: |
    (?P<subject>gs://[^\s'",;)\]]*[\w/*])
    No such object: (?P<subject>[^\s'",:]+)
  summary: an input[, {subject},] does not exist
  remedy: check its path and that whatever writes it has finished; `gcloud storage ls` shows what is there
  example: |
    CommandException: No URLs matched: gs://corpus-bucket/shards/*.jsonl

- id: input/unreadable
  strength: general
  match: |
    unable to (match files|read file|read from|open file|expand file pattern)
    failed to (get matching files|find any matching files|localize|stage in|download input|read input)
    (localization|localisation|localizing) ~ (failed|exit status|error)
    (failed|error) ~ (localization|localizing)
    match operation failed
    can't stage file
    file system scheme local not implemented
    unable to open template file
  read: |
    (?P<subject>gs://[^\s'",;)\]]*[\w/*])
  summary: an input[, {subject},] could not be found or read
  remedy: check that it exists, that the job's account may read it, and that the task's disk can hold it; a remote worker cannot see your local files
  example: |
    java.io.IOException: Unable to match files in bucket corpus-bucket, prefix shards/.

- id: input/missing
  strength: general
  codes: FileNotFoundError FileNotFoundException NoSuchFileException ENOENT
  match: |
    no such file or directory
    (file|directory|path|folder) ~ (does not exist|doesn't exist|not found|was not found)
    (can't|cannot|could not|couldn't) (open|find|stat|access) (the |input |)file
    (missing|required) (output|input) file(s|)
    404 client error
    repository not found for url
    no file or directory found
  read: |
    directory: b?'(?P<subject>[^']+)'
    (?P<subject>[^\s':]+)'?: (?:\[Errno 2\] )?No such file
  summary: a file[, {subject},] is not where the task looks for it
  remedy: check the path from the task's own folder, and that the file is staged, mounted or in the image
  example: |
    FileNotFoundError: [Errno 2] No such file or directory: 'data/train.csv'

- id: input/corrupt
  strength: general
  codes: DataLossError BadGzipFile BadZipFile UnidentifiedImageError
  match: |
    (corrupted|truncated) record
    not (in gzip format|a gzipped file|a zip file)
    (file|archive|input) (is|appears|may be) (truncated|corrupt|corrupted)
    compressed file ended before
    failed finding central directory
    (checksum|crc32c|md5) (mismatch|does not match|doesn't match)
    parquet magic bytes not found
    (directory|folder) ~ is expected to contain
    error while reading data
    (json|csv) table encountered too many errors
  summary: an input is damaged, cut short, or not in the format expected
  remedy: compare its size and checksum with the original, and fetch or write it again
  example: |
    gzip: shard-07.gz: not in gzip format

- id: input/volume
  codes: CreateContainerConfigError
  match: |
    (configmap|secret|persistentvolumeclaim) ~ not found
    unbound (immediate |)persistent volume claims
    couldn't find key ~ in (secret|configmap)
    mount volume set up failed
    unable to (attach or |)mount volumes
    multi attach error
    (bind source path|mount source) ~ (does not|doesn't) exist
    volume ~ not found in
  unless: |
    rbac
    timed out waiting for the condition ~ cache
  summary: a volume, secret or ConfigMap that the container needs is missing or cannot be mounted
  remedy: create it in the job's namespace, or correct its name
  example: |
    Error: secret "hf-token" not found

- id: input/resource
  strength: status
  codes: NOT_FOUND notFound
  match: |
    the resource ~ was not found
    (error|code|status|http error|http) 404
    404 not found
    requested entity was not found
    error from server not found
  read: |
    resource '(?P<subject>[^']+)'
  summary: something that the request names[, {subject},] does not exist
  remedy: check its name, project and location
  example: |
    googleapi: Error 404: The resource 'projects/p/zones/us-east1-b/disks/data' was not found, notFound

- id: input/words
  strength: hint
  match: |
    (file|files|object|bucket|path|directory|dataset|table|input|checkpoint|model) ~ (not found|does not exist|doesn't exist|is empty|is missing|cannot be found|could not be found)
    (cannot|can't|could not|unable to|failed to) (find|read|open|locate|download|load) ~ (file|files|object|bucket|path|directory|dataset|table|input|checkpoint)
  summary: something that the job reads seems to be missing
  remedy: check the path that the message names
  example: |
    ERROR: (gcloud.ai.custom-jobs.create) Could not locate the training package directory.

- id: input/state-not-shared
  action: give-up
  match: |
    to a folder that the compute nodes share
  summary: the compute node could not reach gonogo's state folder
  remedy: set GONOGO_HOME to a folder on the cluster's shared file system
  example: |
    its node wrote nothing; if it was not cancelled, set GONOGO_HOME to a folder that the compute nodes share

- id: input/output-not-written
  strength: symptom
  match: |
    ended well without writing its output
  read: |
    its output (?P<subject>\$\w+)
  summary: the task exited with 0, and did not write its output[ {subject}]
  remedy: write to the path in that variable, which starts empty even if the output exists; if a command failed unnoticed, add `set -o pipefail`
  example: |
    gonogo: the task ended well without writing its output $RESULT (out/a.json)
