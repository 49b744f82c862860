# shellcheck shell=sh disable=SC2154,SC2034 # the settings, package launcher's functions and bucket.sh come first
# Runs one task of a gonogo job: $1 is its script.
# It keeps what the supervisor reads in $_job: marks under state/, and the output in pieces under logs/.

# shellcheck disable=SC2317 # open_log calls it
record() { exec cat >>"$_work/log"; }

must_stop() {
  [ -n "$_why" ] || read -r _why <"$_work/stop"
  [ -n "$_why" ]
}

# watch ships the log, and wakes the launcher once there is an order to stop.
# A signal ends it only between two commands, so that nothing of its ship is still at work during the last one.
watch() {
  trap 'kill "$_nap" 2>/dev/null; exit' TERM
  while :; do
    sleep "$_beat" >/dev/null 2>&1 &
    _nap=$!
    wait "$_nap"
    ship
    [ -s "$_work/stop" ] || { find_order && mark "stopping.$_starts"; }
    [ ! -s "$_work/stop" ] || kill -USR1 $$
  done
}

# find_task reads the task's row, and exits if there is nothing to run.
find_task() {
  _rows=$_job/units/$_unit/$((_index / 1000)).sh
  if [ ! -r "$_rows" ]; then
    echo "gonogo: the staging bucket cannot be read: $_rows: Permission denied" >&2
    exit 1
  fi
  # shellcheck source=/dev/null
  . "$_rows"
  [ -n "$_key" ] || exit 0 # no task has this index
  _logs=$_job/logs/$_key _tries=$_job/tries/$_key _checkpoints=$_job/checkpoints/$GONOGO_TASK_INDEX
  mkdir -p "$_logs" "$_checkpoints" "$_shared" "$_job/state" "$_tries" || exit
  [ "$_rank" != 0 ] || [ ! -e "$_tries/end" ] || exit 0 # the machine was lost after the task had ended
  count_tries
  if [ -n "$_once" ] && [ "$_starts" != 0 ]; then
    mark "end.1.lost.$_unit.$_index" && : >"$_tries/end"
    exit
  fi
}

# begin SCRIPT gives the task its folder, its variables and its files.
begin() {
  _work=$(mktemp -d ${GONOGO_DATA_DIR:+"$GONOGO_DATA_DIR/.gonogo.XXXXXX"}) || exit
  mkdir "$_work/code" "$_work/out" && printf '%s\n' "$1" >"$_work/run.sh" && echo 0 >"$_work/shipped" || exit
  exec 9>>"$_work/log"
  _base=$(earlier_output)
  : >"$_tries/start.$_rank.$_starts"
  mark "start.$_starts"
  export GONOGO_NODE_RANK="$_rank" GONOGO_NODE_COUNT="$_nodes" GONOGO_MASTER_ADDR="${_hosts%%[!A-Za-z0-9._-]*}"
  [ -z "$SKYPILOT_NUM_NODES" ] || export SKYPILOT_NUM_NODES="$_nodes" SKYPILOT_NODE_IPS="$_hosts" SKYPILOT_SETUP_NODE_IPS="$_hosts"
  export_task "$_checkpoints" "$_shared" "$_starts"
  read_secrets
  [ -z "$_code" ] || unpack_workdir "$_job/$_code"
  files
  find_order
}

run() {
  _started=$(date +%s)
  trap : USR1
  watch 9>&- &
  _watcher=$!
  trap '_why=evicted' TERM # the service itself is ending the machine
  start_script
  must_stop || wait "$_pid" 2>/dev/null
  _status=$?
  trap '' USR1
  if must_stop; then stop_script; else finish_processes; fi
  { may_publish && publish; } || keep_unpublished
  { kill "$_watcher" && wait "$_watcher"; } 2>/dev/null
}

# conclude leaves no mark where the service is to start the task again, if it may.
conclude() {
  [ "$_why" != evicted ] || exit 143
  [ "$_why" != publish ] || _why=cancelled # it never ran
  [ -z "$_broken" ] || [ "$_status" != 0 ] || _status=1
  case $_status$_why in
    0 | *cancelled | *lease) ;;
    *) [ "$_failures" -ge "$_retries" ] || [ -n "$_broken" ] || { : >"$_tries/fail.$_starts" && exit 1; } ;;
  esac
  mark "end.$_status.$_why.$_unit.$_index"
  [ "$_rank" != 0 ] || : >"$_tries/end"
  # One failed task would fail its whole array, and the service would retry it, so there the mark alone tells.
  [ -n "$_alone" ] && [ -z "$_why" ] || exit 0
  exit "$_status"
}

_status=1 _why='' _broken=''
find_task
begin "$1"
open_log
[ -n "$_broken" ] || must_stop || run
close_log
ship
rm -rf "$_work"
conclude
