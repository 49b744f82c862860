# shellcheck shell=sh disable=SC2154,SC2034,SC2317 # the settings and the shared files set, read and call what this does not
# Runs its arguments where the runner cannot see their processes, in a container or on another node, and settles those there.
# A lone argument is a script, for the best shell that there is.

# A runtime would carry the two streams apart, and so out of order.
exec 2>&1 9>&1
_why='' _broken='' _started=$(date +%s 2>/dev/null) _mark=$_attempt:$$:

# Only a container with process ids of its own has nothing in it but the task.
[ $$ = 1 ] || [ "$PPID" = 1 ] || _in_container=''

# In a container, the task's are all that are alive but this shell's own, which have its descriptor 9.
# shellcheck disable=SC3013 # every shell has -ef
processes() {
  if [ -z "$_in_container" ]; then
    # With -F, busybox would stop at the first NUL.
    grep -ls "GONOGO_SCRIPT_KEY=$_mark" /proc/[0-9]*/environ | cut -d / -f 3
    return
  fi
  for _dir in /proc/[0-9]*; do
    [ "$_dir" = /proc/1 ] || [ "$_dir/fd/9" -ef "/proc/$$/fd/9" ] || [ ! -e "$_dir/exe" ] || echo "${_dir#/proc/}"
  done
}
must_stop() { [ -n "$_why" ]; }
has_outputs() { [ -n "$_drafts" ]; }
# To grep, each line of $_drafts is a pattern.
writes_output() { has_outputs && writes_to "$1" "$_drafts"; }

# A container's first process ignores SIGTERM unless it traps it, and only that one has it. Slurm signals every process.
pass_on_stop() {
  _why=cancelled
  [ -n "$_in_container" ] || return 0
  { has_outputs && signal TERM stoppable; } || kill -TERM -1
}
trap 'pass_on_stop 2>/dev/null' TERM

if [ $# -eq 1 ]; then
  if command -v bash >/dev/null; then set -- bash -e "$1"; else set -- sh -e "$1"; fi
fi
GONOGO_SCRIPT_KEY=$_mark "$@" 9>&- &
_pid=$!
while wait "$_pid" 2>/dev/null; _status=$?; kill -0 "$_pid" 2>/dev/null; do :; done

# A container in which nothing is left needs none of the tools below.
if [ -n "$_in_container" ] && ! kill -0 -1 2>/dev/null; then exit "$_status"; fi
if must_stop; then end_within_grace processes; else finish_processes; fi 2>/dev/null
[ -z "$_broken" ] || [ "$_status" != 0 ] || _status=1
exit "$_status"
