# shellcheck shell=sh disable=SC2154,SC2034 # the settings and a transport come first, and read what is set here
# Runs one task of a gonogo job: $1 is its script. The comment of package launcher says what a transport gives.

# find_order sets $_order to why the task has to stop, if it has, whether or not it has run.
find_order() {
  _now=$(date +%s) _order=''
  read_orders
  if [ -n "$_going" ]; then
    _order=${_order:-evicted}
  elif [ -z "$_order" ] && [ -n "$_leased" ] && [ "$_now" -ge "${_lease:-9999999999}" ]; then
    _order=lease
  fi
}

find_why() {
  find_order
  _why=$_order
  [ -n "$_why" ] || [ -z "$_started" ] || [ "$_timeout" = 0 ] || [ $((_now - _started)) -le "$_timeout" ] || _why=timeout
  [ -n "$_why" ]
}

# must_stop leaves the looking to the watcher while there is one, as a look at a bucket is slow and costs money.
must_stop() {
  [ -n "$_why" ] || read -r _why <"$_work/stop"
  [ -n "$_why" ] || { { [ -z "$_watcher" ] || [ -n "$_going" ]; } && find_why; }
}

# watch wakes the launcher once the task has to stop. A signal ends it only between two commands, and so never within on_beat.
# One that comes just after the fork is lost to the launcher's own trap, so the watcher also ends for a file.
watch() {
  trap 'kill "$_nap" 2>/dev/null; exit' TERM
  until [ -e "$_work/unwatched" ]; do
    sleep "$_beat" >/dev/null 2>&1 &
    _nap=$!
    wait "$_nap"
    [ -n "$_why" ] || { find_why && echo "$_why" >"$_work/stop"; }
    [ -z "$_why" ] || kill -USR1 $$
    on_beat
  done
}

end_watch() {
  [ -n "$_watcher" ] || return 0
  true >"$_work/unwatched"
  kill "$_watcher" && wait "$_watcher"
} 2>/dev/null

# export_task gives the task its nodes, its folders and its number, which counts the service's own earlier tries.
export_task() {
  export GONOGO_NODE_RANK="$_rank" GONOGO_NODE_COUNT="$_nodes" GONOGO_MASTER_ADDR="${_hosts%%[!A-Za-z0-9._-]*}"
  export GONOGO_CHECKPOINT_DIR="$_checkpoints" GONOGO_SHARED_DIR="$_shared" GONOGO_ATTEMPT=$((GONOGO_ATTEMPT + _starts))
  [ -n "$SKYPILOT_NUM_NODES" ] || return 0
  export SKYPILOT_NUM_NODES="$_nodes" SKYPILOT_NODE_IPS="$_hosts" SKYPILOT_SETUP_NODE_IPS="$_hosts"
  export SKYPILOT_NODE_RANK="$_rank" SKYPILOT_SETUP_NODE_RANK="$_rank"
}

run() {
  [ -z "$_code" ] || tar -xzf "$_code" -C "$_work/code" 2>&9 || complain "the workdir's snapshot cannot be unpacked"
  files
  [ -z "$_broken" ] || return 0
  _started=$(date +%s)
  trap : USR1
  watch 9>&- &
  _watcher=$!
  start_script
  must_stop || wait "$_pid" 2>/dev/null
  _status=$?
  trap '' USR1
  if must_stop; then stop_script; else finish_processes; fi
}

_status=1 _why='' _broken=''
trap '_going=1' TERM # the service itself is ending the machine
find_rows
_path=$PATH
# shellcheck source=/dev/null
. "$_rows"
_tasks_path=$PATH PATH=$_path
[ -n "$_key" ] || exit 0 # no task has this index
begin
mkdir -p "$_work/code" "$_work/out" && printf '%s\n' "$1" >"$_work/run.sh" && : >"$_work/stop" || exit
export_task
open_log
await_start
[ -n "$_broken" ] || must_stop || run
! may_publish || _publishes=1
finish
