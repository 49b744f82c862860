# Runs one task of a gonogo job as its pod's first process: $1 is its script. It needs a POSIX shell and tar.
# It says how the task ended in the termination message: gonogo STATUS WHY RETURN [REASON].
# Its own variables start with an underscore, as they share this shell with the task's.
exec 2>&1
_work=/gonogo/work _orders=/gonogo/orders _told=/gonogo/told _why= _broken= _return=none _status=1
trap '_why=${_why:-evicted} _going=1' TERM

finish() { printf 'gonogo %s %s %s %s' "$_status" "${_why:-ended}" "$_return" "$_broken" >/dev/termination-log; exit "$1"; }
complain() { echo "gonogo: $*"; _broken=${_broken:-$*}; }
ferry() { sh "$_orders/ferry.sh" "$1" "$GONOGO_TASK_INDEX"; }

# input VARIABLE PATH and output VARIABLE DRAFT NAME OWED are what a row calls.
input() {
  export "$1=$_load/inputs/$2"
  case $2 in
    *\**) (IFS= && set -- "$_load/inputs/${2%/*}"/${2##*/} && [ -e "$1" ]) ;;
    *) [ -e "$_load/inputs/$2" ] ;;
  esac || complain "the input $1 does not exist: $3: No such file or directory"
}
output() {
  mkdir -p "$_work/out/$2" && export "$1=$_work/out/$2${3:+/$3}"
  [ -z "$4" ] || ln -s "$_work/out/$2/$3" "owed/$1"
}

# An order is a key of the ConfigMap, and for a pod that has started also an annotation, which arrives sooner.
must_stop() {
  _now=$(date +%s) _lease= _stop=
  { read -r _stop <"$_told/stop"; read -r _lease <"$_told/lease"; [ -n "$_lease" ] || read -r _lease <"$_orders/lease"; } 2>/dev/null
  if [ -n "$_why" ]; then :
  elif [ -n "$_stop" ] || [ -e "$_orders/stop" ] || [ -e "$_orders/stop.$_index" ]; then _why=cancelled
  elif [ -n "$_leased" ] && [ "$_now" -ge "${_lease:-9999999999}" ]; then _why=lease
  elif [ -n "$1" ] && [ "$_timeout" -gt 0 ] && [ $((_now - $1)) -gt "$_timeout" ]; then _why=timeout
  else return 1
  fi
}

# await FILE SECONDS makes the pod unready, which calls gonogo. An order to stop shortens the wait, and a transfer lengthens it.
await() {
  : >waiting
  _until=$(($(date +%s) + $2)) _was=$_why
  while [ ! -e "$1" ]; do
    if must_stop; then [ "$_until" -le $((_now + _brief)) ] || _until=$((_now + _brief)); fi
    [ ! -e busy ] || [ "$_until" -gt $((_now + _brief)) ] || _until=$((_now + _brief))
    [ "$_now" -lt "$_until" ] && { [ -z "$_why" ] || [ "$1" = collected ]; } || break
    sleep 0.2
  done
  [ "$1" = delivered ] || _why=$_was
  rm -f waiting
  [ -e "$1" ]
}

# send_back hands over the outputs, and what has changed in the checkpoint and shared folders.
send_back() {
  : >finished
  if [ -n "$_claim" ]; then
    [ -e publish ] && [ -n "$(ls out)" ] || return 0
    _return=claim
    mkdir -p "$_claim/returns" && ferry pack >"$_claim/returns/$GONOGO_POD" || complain "the outputs cannot be written to the claim"
  elif [ -n "$_going" ]; then
    await collected "$_brief" # its log goes with the pod
  elif ferry changed; then
    ferry pack | head -c $((_inline + 1)) >parcel
    if [ $(($(wc -c <parcel))) -le "$_inline" ] && command -v base64 >/dev/null; then
      _return=log
      printf '%s%s\n' "$_marker" "$(base64 <parcel | tr -d '\n')"
    elif [ ! -e publish ]; then await collected "$_brief"
    elif await collected "$_patience"; then _return=exec
    else complain "its results are too large for the pod's log, and gonogo did not come for them; keep it running, or name a claim under staging"
    fi
  fi
} 2>/dev/null

cd "$_work" && mkdir -p code out owed && printf '%s\n' "$1" >run.sh && cat /gonogo/parcel/part-* | tar -xzf - ||
  { complain "the task's files cannot be unpacked; the image needs tar and gzip"; finish "$_hopeless"; }
_path=$PATH
. ./rows.sh
_tasks_path=$PATH PATH=$_path
[ -n "$_key" ] || exit 0 # no task has this index
_load=$_work _home=$_work _tries=$((${GONOGO_FAILURES:-0} + ${GONOGO_EVICTIONS:-0}))
[ -z "$_claim" ] || _home=$_claim
[ -z "$_claim" ] || [ -z "$_apart" ] || _load=$_claim/loads/$_unit
export GONOGO_ATTEMPT=$((GONOGO_ATTEMPT + _tries)) GONOGO_CHECKPOINT_DIR="$_home/$_checkpoints/$GONOGO_TASK_INDEX" GONOGO_SHARED_DIR="$_home/shared"
[ -z "$SKYPILOT_NUM_NODES" ] || export SKYPILOT_NODE_RANK="$GONOGO_NODE_RANK" SKYPILOT_SETUP_NODE_RANK="$GONOGO_NODE_RANK"
[ "${GONOGO_EVICTIONS:-0}" -le "$_restarts" ] || complain "the task has lost its pod $GONOGO_EVICTIONS times"
mkdir -p "$GONOGO_CHECKPOINT_DIR" "$GONOGO_SHARED_DIR" || complain "the claim cannot be written: Permission denied"
ferry settle

if [ -z "$_claim$_broken" ] && [ -n "$_apart" ]; then
  await delivered "$_patience" || [ -n "$_why" ] || complain "its files are too large for a Secret, and gonogo did not bring them; keep it running, or name a claim under staging"
elif [ -z "$_claim$_broken" ] && { [ "$_tries" -gt 0 ] || [ -e "$_orders/carry.$_index" ]; }; then
  await delivered "$_brief" || [ -n "$_why" ] || echo "gonogo: nobody supervises the run, so this try lacks what the last one saved"
fi
: >started

if [ -z "$_broken" ] && ! must_stop; then
  [ ! -e "$_load/code.tar.gz" ] || tar -xzf "$_load/code.tar.gz" -C code || complain "the workdir's snapshot cannot be unpacked"
  files
  # The other nodes have their names a moment after they start.
  while [ "$GONOGO_NODE_COUNT" -gt 1 ] && [ $((_asked = ${_asked:-0} + 1)) -le 120 ] && ! must_stop &&
    command -v getent >/dev/null && ! getent hosts "$GONOGO_MASTER_ADDR" >/dev/null; do sleep 1; done
fi
if [ -z "$_broken$_why" ]; then
  _started=$(date +%s)
  (cd code && _shell=$(command -v bash || command -v sh) && PATH=$_tasks_path && exec "$_shell" -e "$_work/run.sh") </dev/null &
  _pid=$!
  while kill -0 "$_pid" && ! must_stop "$_started"; do sleep 0.25; done 2>/dev/null
  # -1 is every other process of this container.
  [ -z "$_why" ] || { kill -TERM -1; _until=$(($(date +%s) + _grace)); while kill -0 -1 && [ "$(date +%s)" -le "$_until" ]; do sleep 0.2; done; } 2>/dev/null
  { kill -KILL -1; rm -f busy; wait "$_pid"; } 2>/dev/null
  _status=$?
fi
if [ "$_status$_why$GONOGO_NODE_RANK" = 00 ]; then
  for _link in owed/*; do
    [ ! -L "$_link" ] || [ -e "$_link" ] || complain "the task ended well without writing its output \$${_link#*/}"
  done
  [ -z "$(find out -type l)" ] || { cp -RL out followed && rm -rf out && mv followed out; } || complain "an output is a link to nothing"
  [ -n "$_broken" ] || : >publish
fi
send_back

# The pod's status tells Kubernetes whether to try again. Only a success gives 0, as the Job may outlast the pod.
[ -z "$_broken" ] || { _status=1; finish "$_hopeless"; }
case $_why in cancelled | lease) finish "$_hopeless" ;; timeout | evicted) finish 143 ;; esac
[ "$_status" != "$_hopeless" ] || finish 1
finish "$_status"
