# shellcheck shell=sh disable=SC2154,SC2034 # the settings come first, and main.sh reads what is set here
# The transport for a pod, whose first process the launcher is. With a claim, $_claim is the run's folder on it and $_job the job's.

transfer() { sh "$_transfer" "$1" "$GONOGO_TASK_INDEX"; }

find_rows() {
  exec 2>&1 9>&1
  echo "$_log_marker"
  _rows=$_work/rows.sh _return=none
  cd "$_work" || exit
  cat "$_files"/part-* | tar -xzf - && return
  complain "the task's files cannot be unpacked; the image needs tar and gzip"
  conclude
}

begin() {
  _load=$_work
  [ -z "$_claim" ] || [ -z "$_apart" ] || _load=$_claim/loads/$_unit
  _inputs=$_load/inputs _checkpoints=${_job:-$_work}/checkpoints/$GONOGO_TASK_INDEX _shared=${_claim:-$_work}/shared
  _starts=$((${GONOGO_FAILURES:-0} + ${GONOGO_EVICTIONS:-0}))
}

# An order is a key of the ConfigMap, and for a pod that has started also an annotation, which arrives sooner.
read_orders() {
  _lease=''
  for _file in "$_told/stop" "$_orders/stop.$_index" "$_orders/stop"; do
    [ -n "$_order" ] || read -r _order 2>/dev/null <"$_file"
  done
  for _file in "$_told/lease" "$_orders/lease"; do
    [ -n "$_lease" ] || read -r _lease 2>/dev/null <"$_file"
  done
}

on_beat() { :; }

# record also keeps a copy, for gonogo to read once the kubelet has rotated the log. The limit keeps that from filling the disk.
record() {
  trap '' XFSZ
  ulimit -f $((_copy_bytes / 512))
  exec tee -a "$_work/log" 2>/dev/null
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

# await_delivery waits for the files that did not come with the Job.
await_delivery() {
  if [ -n "$_apart" ]; then
    await delivered "$_patience" || [ -n "$_why" ] ||
      complain "its files are too large for a Secret, and gonogo did not bring them; keep it running, or name a claim under staging"
  elif [ "$_starts" -gt 0 ] || [ -e "$_orders/carry.$_index" ]; then
    await delivered $((3 * _brief)) || [ -n "$_why" ] || say "nobody supervises the run, so this try lacks what the last one saved"
  fi
}

# The other nodes have their names a moment after they start.
await_first_node() {
  [ "$_nodes" -gt 1 ] && command -v getent >/dev/null || return 0
  _asked=0
  while [ $((_asked += 1)) -le 120 ] && ! must_stop && ! getent hosts "$GONOGO_MASTER_ADDR" >/dev/null; do sleep 1; done
}

await_start() {
  [ "${GONOGO_EVICTIONS:-0}" -le "$_restarts" ] || complain "the task has lost its pod $GONOGO_EVICTIONS times"
  mkdir -p "$_checkpoints" "$_shared" || complain "the claim cannot be written: Permission denied"
  transfer settle
  [ -n "$_claim$_broken" ] || await_delivery
  : >started
  [ ! -e "$_load/code.tar.gz" ] || _code=$_load/code.tar.gz
  [ -n "$_broken" ] || await_first_node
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
  ! transfer long-log || { mkdir -p "$_job/logs" && cp log "$_job/logs/$GONOGO_POD"; }
  if [ -e publish ] && has_outputs; then
    _return=claim
    { mkdir -p "$_claim/returns" && transfer pack >"$_claim/returns/$GONOGO_POD"; } || complain "the outputs cannot be written to the claim"
  elif [ -e unpublished ]; then
    _return=unpublished
    mkdir -p "$_job/unpublished/$_key" && cp -R unpublished "$_job/unpublished/$_key/$GONOGO_POD"
  fi
}

print_results() {
  _encrypted=$(sh "$_orders/encrypt.sh" key results) && [ -n "$_encrypted" ] || return
  _return=log
  printf '%s%s\n' "$_files_marker" "$_encrypted"
}

call_gonogo() { [ -n "$_may_exec" ] && await collected "$1" && _return='exec'; }

# send_back hands over the outputs, and what has changed in the checkpoint and shared folders.
# Up to 1 MiB can go in the log, which the kubelet cuts at 10. Encrypting is slow, so over 32 KiB do only if gonogo does not come.
send_back() {
  if ! transfer changed; then
    ! transfer long-log || call_gonogo "$_brief"
    return
  fi
  transfer pack | head -c 1048577 >results
  _size=$(($(wc -c <results)))
  if [ "$_size" -le 1048576 ]; then
    { [ "$_size" -gt 32768 ] || transfer long-log; } && call_gonogo "$_brief" && return
    print_results && return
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
  [ -z "$_broken" ] || exit "$_final_status"
  case $_why in
    cancelled | lease) exit "$_final_status" ;;
    timeout | evicted) exit 143 ;;
  esac
  [ "$_status" != "$_final_status" ] || exit 1
  exit "$_status"
}

finish() {
  end_watch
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
}
