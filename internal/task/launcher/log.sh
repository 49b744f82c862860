# shellcheck shell=sh disable=SC2154 # main.sh or settle.sh sets what is not set here
# The task's log: a pipe on descriptor 9, whose lines are masked and then given to the transport's function `record`.
# It is a pipe because a task that opens /dev/stderr would empty a file.

say() { printf 'gonogo: %s\n' "$*" >&9; }

# complain fails the task in a way that no retry can help.
complain() {
  say "$*"
  _broken=${_broken:-$*}
}

# open_log starts the process that reads the pipe. $_secrets names the variables whose values are masked.
open_log() {
  if ! mkfifo "$_work/pipe" || { [ -n "$_secrets" ] && ! command -v sed >/dev/null; }; then
    complain "the task's log cannot be written; the image needs mkfifo, and sed to mask secrets"
    return
  fi
  (
    trap '' TERM
    if [ -n "$_secrets" ]; then mask | record; else record; fi <"$_work/pipe"
  ) &
  _relay=$!
  exec 9>"$_work/pipe"
}

# close_log returns once all is recorded, or after 20 seconds if some process has escaped with the pipe.
close_log() {
  exec 9>&-
  _naps=0
  while kill -0 "$_relay" 2>/dev/null && [ $((_naps += 1)) -le 1000 ]; do sleep 0.02; done
}
