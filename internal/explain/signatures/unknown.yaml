- id: unknown/own-code
  strength: general
  action: give-up
  codes: KeyError IndexError TypeError AttributeError ValueError NameError ZeroDivisionError AssertionError UnboundLocalError SyntaxError IndentationError RecursionError NotImplementedError UnicodeDecodeError UnicodeEncodeError JSONDecodeError PicklingError OverflowError NullPointerException NumberFormatException ClassCastException IndexOutOfBoundsException ArithmeticException ConcurrentModificationException StackOverflowError NotSerializableException IllegalMutationException
  match: |
    (device side assert triggered|illegal memory access|shapes cannot be multiplied|size mismatch for|expected all tensors to be on the same device)
    (loss is nan|nan loss during training|incompatible shapes|must match the size of tensor)
    panic runtime error
    (unbound variable|syntax error near unexpected token)
    circular import
  summary: the task's own code raised an error[, at {subject}]
  remedy: debug it on the input that failed; the platform is not at fault as far as this text shows
  example: |
    Traceback (most recent call last):
      File "train.py", line 12, in <module>
    KeyError: 'label'

- id: unknown/crash
  strength: general
  match: |
    (segmentation fault|segfault|sigsegv|sigabrt|core dumped|illegal instruction|floating point exception)
    (double free|stack smashing detected|invalid pointer)
    corrupted (unsorted chunks|size|double linked list|top size)
    (exit code|exit status|exited with code|status of) (134|139)
  summary: the program crashed in native code
  remedy: run it on the same input under a debugger or with PYTHONFAULTHANDLER=1; this is a bug in it or in a library, and no sign of too little memory
  example: |
    run.sh: line 2: 88 Segmentation fault (core dumped) ./align

- id: unknown/error
  strength: status
  match: |
    `Error:`
    `ERROR`
    `Exception:`
    `Exception in thread`
    `FATAL`
    `CRITICAL`
    `error:`
    `fatal:`
    `panic:`
    `Error in`
  unless: |
    (severity error|error rate|error 0)
  summary: the text has an error that gonogo does not know
  remedy: read the lines shown; the first error is usually the cause
  example: |
    RuntimeError: the tokenizer and the model disagree

- id: unknown/restarting
  strength: symptom
  explains: [unknown/exit]
  codes: CrashLoopBackOff BackoffLimitExceeded
  match: |
    error syncing pod
    back off restarting failed container
    reached the specified backoff limit
    (liveness|startup) probe failed
  summary: a container keeps failing, and this text does not say why
  remedy: read its own log (`kubectl logs --previous`; on Dataflow, the worker-startup log)
  example: |
    Error syncing pod 4f2a, skipping: failed to "StartContainer" for "sdk-0-0" with CrashLoopBackOff

- id: unknown/exit
  strength: symptom
  codes: ChildFailedError JOB_STATE_FAILED
  match: |
    non zero (exit |)(status|code)
    (exit|exited with|exited with exit|return) (code|status) (1|2|3|255)
    (workflow|job|task|pipeline|process|step|command|training) failed
    work item (has failed|was attempted)
    error executing process
    error in rule
    terminated with an error
    stopped before the command finished
    (job|step) ~ cancelled at
    template launch failed
  summary: the task failed[ with exit status {exit_code}], and this text does not say why
  remedy: explain the task's own log instead, which has the reason
  example: |
    The replica workerpool0-0 exited with a non-zero status of 1.

- id: unknown/chained
  strength: symptom
  match: |
    during handling of the above exception
    direct cause of the following exception
  summary: one exception led to another, and the text has neither
  remedy: explain the whole traceback
  example: |
    During handling of the above exception, another exception occurred:

- id: unknown/service
  strength: status
  match: |
    `ERROR: (gcloud.`
    (googleapi error|google api core exceptions|http error accessing|googleapiclient errors|google json response exception)
    (error from server|error response from daemon|batch error|rpc error|papi error code|command exception)
    failed to create a workflow job
    (workflow|execution) failed (causes|generic)
    (sbatch|salloc|srun|slurmstepd) error
  summary: a service reported an error that gonogo does not know
  remedy: read the lines shown; `gonogo check` on the job file may find the fault
  example: |
    ERROR: (gcloud.batch.jobs.submit) The moon is in the wrong phase.

- id: unknown/cancelled-outside
  action: give-up
  match: |
    cancelled from outside gonogo
  summary: something other than gonogo cancelled or deleted the job
  remedy: find out who did, in the service's or the cluster's audit log; `gonogo resume` runs the task again
  example: |
    it was cancelled from outside gonogo
