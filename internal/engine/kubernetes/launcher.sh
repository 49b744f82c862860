# shellcheck shell=sh disable=SC2154,SC2034,SC2317 # the settings and package launcher's functions come first, and call some of these
# Runs one task of a gonogo job as its pod's first process: $1 is its script.
# It says how the task ended in the termination message: gonogo STATUS WHY RETURN [REASON].
_work=/gonogo/work _orders=/gonogo/orders _told=/gonogo/told

ferry() { sh "$_orders/ferry.sh" "$1" "$GONOGO_TASK_INDEX"; }

# record also keeps a copy, for gonogo to read once the kubelet has rotated the log. The limit keeps that from filling the disk.
record() {
  trap '' XFSZ
  ulimit -f $((_copy_bytes / 512))
  exec tee -a "$_work/log" 2>/dev/null
}

# input VARIABLE PATH ORIGIN is what a row calls.
input() {
  export "$1=$_load/inputs/$2"
  exists "$_load/inputs/$2" || complain "the input $1 does not exist: $3: No such file or directory"
}

# find_order sets $_order to why the pod has to stop, if it has.
# An order is a key of the ConfigMap, and for a pod that has started also an annotation, which arrives sooner.
find_order() {
  _now=$(date +%s) _order='' _lease=''
  for _file in "$_told/stop" "$_orders/stop.$_index" "$_orders/stop"; do
    [ -n "$_order" ] || read -r _order 2>/dev/null <"$_file"
  done
  for _file in "$_told/lease" "$_orders/lease"; do
    [ -n "$_lease" ] || read -r _lease 2>/dev/null <"$_file"
  done
  if [ -n "$_going" ]; then
    _order=${_order:-evicted}
  elif [ -z "$_order" ] && [ -n "$_leased" ] && [ "$_now" -ge "${_lease:-9999999999}" ]; then
    _order=lease
  fi
}

must_stop() {
  find_order
  _why=${_why:-$_order}
  [ -n "$_why" ] || [ -z "$_started" ] || [ "$_timeout" = 0 ] || [ $((_now - _started)) -le "$_timeout" ] || _why=timeout
  [ -n "$_why" ]
}

# await FILE SECONDS makes the pod unready, which calls gonogo. An order to stop shortens the wait, and a transfer lengthens it.
await() {
  : >waiting
  _deadline=$(($(date +%s) + $2))
  while [ ! -e "$1" ] && { [ "$1" = collected ] || ! must_stop; }; do
    find_order
    _soon=$((_now + _brief))
    [ "${_order:-publish}" = publish ] || [ "$_deadline" -le "$_soon" ] || _deadline=$_soon
    [ ! -e busy ] || [ "$_deadline" -ge "$_soon" ] || _deadline=$_soon
    [ "$_now" -lt "$_deadline" ] || break
    sleep 0.2
  done
  rm -f waiting
  [ -e "$1" ]
}

# begin SCRIPT reads the task's row, and gives it its variables.
begin() {
  mkdir -p code out && printf '%s\n' "$1" >run.sh || exit
  if ! cat /gonogo/parcel/part-* | tar -xzf -; then
    complain "the task's files cannot be unpacked; the image needs tar and gzip"
    conclude
  fi
  _path=$PATH
  # shellcheck source=/dev/null
  . ./rows.sh
  _tasks_path=$PATH PATH=$_path
  [ -n "$_key" ] || exit 0 # no task has this index
  _tries=$((${GONOGO_FAILURES:-0} + ${GONOGO_EVICTIONS:-0})) _load=$_work
  [ -z "$_claim" ] || [ -z "$_apart" ] || _load=$_claim/loads/$_unit
  export_task "${_job:-$_work}/checkpoints/$GONOGO_TASK_INDEX" "${_claim:-$_work}/shared" "$_tries"
  open_log
  [ "${GONOGO_EVICTIONS:-0}" -le "$_restarts" ] || complain "the task has lost its pod $GONOGO_EVICTIONS times"
  mkdir -p "$GONOGO_CHECKPOINT_DIR" "$GONOGO_SHARED_DIR" || complain "the claim cannot be written: Permission denied"
  ferry settle
}

# await_delivery waits for the files that did not come with the Job.
await_delivery() {
  if [ -n "$_apart" ]; then
    await delivered "$_patience" || [ -n "$_why" ] ||
      complain "its files are too large for a Secret, and gonogo did not bring them; keep it running, or name a claim under staging"
  elif [ "$_tries" -gt 0 ] || [ -e "$_orders/carry.$_index" ]; then
    await delivered $((3 * _brief)) || [ -n "$_why" ] || say "nobody supervises the run, so this try lacks what the last one saved"
  fi
}

# The other nodes have their names a moment after they start.
await_first_node() {
  [ "$GONOGO_NODE_COUNT" -gt 1 ] && command -v getent >/dev/null || return 0
  _asked=0
  while [ $((_asked += 1)) -le 120 ] && ! must_stop && ! getent hosts "$GONOGO_MASTER_ADDR" >/dev/null; do sleep 1; done
}

run() {
  [ ! -e "$_load/code.tar.gz" ] || unpack_workdir "$_load/code.tar.gz"
  files
  await_first_node
  [ -z "$_broken$_why" ] || return 0
  _started=$(date +%s)
  start_script
  while kill -0 "$_pid" 2>/dev/null && ! must_stop; do sleep 0.25; done
  if [ -n "$_why" ]; then
    stop_script
  else
    wait "$_pid"
    _status=$?
    finish_processes
  fi
}

# follow_links puts in the drafts what their links lead to, which goes with the pod.
follow_links() { [ -z "$(find out -type l)" ] || { cp -RL out followed && rm -rf out && mv followed out; }; }

# sort_outputs leaves the file `publish`, or else the folder `unpublished` if the task has written anything.
sort_outputs() {
  if [ -n "$_publishes" ] && follow_links; then
    : >publish
    return
  fi
  [ -z "$_publishes" ] || complain "an output is a link to nothing"
  if has_files out; then
    [ -n "$_publishes" ] || follow_links
    mv out unpublished
  fi
} 2>/dev/null

# The pod is unready meanwhile, by which gonogo knows to let it finish.
save_on_claim() {
  : >waiting
  ! ferry long-log || { mkdir -p "$_job/logs" && cp log "$_job/logs/$GONOGO_POD"; }
  if [ -e publish ] && has_outputs; then
    _return=claim
    { mkdir -p "$_claim/returns" && ferry pack >"$_claim/returns/$GONOGO_POD"; } || complain "the outputs cannot be written to the claim"
  elif [ -e unpublished ]; then
    _return=unpublished
    mkdir -p "$_job/unpublished/$_key" && cp -R unpublished "$_job/unpublished/$_key/$GONOGO_POD"
  fi
}

print_parcel() {
  _sealed=$(sh "$_orders/seal.sh" key parcel) && [ -n "$_sealed" ] || return
  _return=log
  printf '%s%s\n' "$_files_marker" "$_sealed"
}

call_gonogo() { [ -n "$_may_exec" ] && await collected "$1" && _return='exec'; }

# send_back hands over the outputs, and what has changed in the checkpoint and shared folders.
# Encrypting is slow, so what is not small goes in the log only if gonogo does not come for it.
send_back() {
  if ! ferry changed; then
    ! ferry long-log || call_gonogo "$_brief"
    return
  fi
  ferry pack | head -c $((_inline_bytes + 1)) >parcel
  _size=$(($(wc -c <parcel)))
  if [ "$_size" -le "$_inline_bytes" ]; then
    { [ "$_size" -gt "$_small_bytes" ] || ferry long-log; } && call_gonogo "$_brief" && return
    print_parcel && return
  fi
  if [ -e publish ] && has_outputs; then
    call_gonogo "$_patience" ||
      complain "its results are too large for the pod's log, and gonogo did not come for them;" \
        "keep it running, or name a claim under staging"
  elif [ -e unpublished ]; then
    call_gonogo "$_patience" || say "what the task wrote to its outputs is lost, as gonogo did not come for it; name a claim under staging"
  else
    call_gonogo "$_brief"
  fi
} 2>/dev/null

# conclude exits with a status that tells Kubernetes whether to try again. Only a success gives 0, as the Job may outlast the pod.
conclude() {
  [ -z "$_broken" ] || _status=1
  printf 'gonogo %s %s %s %s' "$_status" "${_why:-ended}" "$_return" "$_broken" >/dev/termination-log
  [ -z "$_broken" ] || exit "$_hopeless"
  case $_why in
    cancelled | lease) exit "$_hopeless" ;;
    timeout | evicted) exit 143 ;;
  esac
  [ "$_status" != "$_hopeless" ] || exit 1
  exit "$_status"
}

exec 2>&1 9>&1
_status=1 _why='' _broken='' _return=none
trap '_going=1' TERM
echo "$_log_marker"
cd "$_work" || exit
begin "$1"
[ -n "$_claim$_broken" ] || await_delivery
: >started
[ -n "$_broken" ] || must_stop || run
! may_publish || _publishes=1
close_log
exec 9>&1
# -1 is every other process of this container, which may include a transfer.
kill -KILL -1 2>/dev/null
rm -f busy
sort_outputs
: >finished
if [ -n "$_claim" ]; then
  save_on_claim
elif [ -n "$_going" ]; then
  await collected "$_brief" # its log goes with the pod
else
  send_back
fi
conclude
