# Runs one task of a gonogo job: $1 is its script. It needs a POSIX shell, tar, and the buckets under $_mounts.
# It keeps what the supervisor reads in $_job: empty marks under state/, and the output in pieces under logs/.
# Its own variables start with an underscore, as they share this shell with the task's.
_work=$(mktemp -d ${GONOGO_DATA_DIR:+"$GONOGO_DATA_DIR/.gonogo.XXXXXX"}) || exit
_log=$_work/log _stop=$_work/stop
mkdir "$_work/code" "$_work/out" && printf '%s\n' "$1" >"$_work/run.sh" && : >"$_log" && : >"$_work/outputs" || exit
_rows=$_job/units/$_unit/$((_index / 1000)).sh
[ -r "$_rows" ] || { echo "gonogo: the staging bucket cannot be read: $_rows: Permission denied" >&2; exit 1; }

complain() { echo "gonogo: $*" >>"$_log"; _broken=1; }
mark() { [ "$_rank" != 0 ] || : >"$_job/state/$(date +%s).$_key.$1"; }

# input VARIABLE PATH [AT] and output VARIABLE FOLDER NAME OWED are what a row calls.
input() {
  [ -z "$1" ] || export "$1=$2"
  case $2 in
    *\**) (IFS= && set -- "${2%/*}"/${2##*/} && [ -e "$1" ]) ;;
    *) [ -e "$2" ] ;;
  esac || { complain "no such object: gs://${2#"$_mounts"/}"; return; }
  [ -n "$3" ] || return 0
  case $3 in '~/'*) _at=$HOME/${3#??} ;; /*) _at=$3 ;; *) _at=$_work/code/$3 ;; esac
  mkdir -p "${_at%/*}" && { rmdir "$_at" 2>/dev/null; ln -sfn "$2" "$_at"; } || complain "$3 cannot be made: Permission denied"
}
output() {
  _draft=$_work/out/$(printf %s "$2" | { sha1sum || cksum; } 2>/dev/null | tr ' ' -)
  mkdir -p "$_draft" && printf '%s\n' "$2" >"$_draft.to" && export "$1=$_draft${3:+/$3}"
  [ -z "$4" ] || { ln -s "$_draft/$3" "$_work/owed.$1" && printf '%s\n' "$1" >>"$_work/outputs"; }
}
publish() {
  while read -r _name; do
    [ -e "$_work/owed.$_name" ] || complain "the task ended well without writing its output \$$_name"
  done <"$_work/outputs"
  for _to in "$_work"/out/*.to; do
    [ -z "$_broken" ] && [ -e "$_to" ] || break
    { mkdir -p "$(cat "$_to")" && cp -RL "${_to%.to}/." "$(cat "$_to")/"; } 2>>"$_log" || complain "the outputs cannot be published"
  done
  [ -z "$_broken" ]
}

# secret VARIABLE VERSION reads Secret Manager with the machine's own token, where the service cannot.
fetch() {
  if command -v curl >/dev/null; then curl -fsS --retry 3 -K - "$1" <<EOF
header = "$2"
EOF
  else
    HEADER=$2 python3 -c 'import os, sys, urllib.request as r; print(r.urlopen(r.Request(sys.argv[1], headers=dict([os.environ["HEADER"].split(": ")]))).read().decode())' "$1"
  fi 2>>"$_log" | tr -d '\n ' | sed -n "s/.*\"$3\":\"\\([^\"]*\\)\".*/\\1/p"
}
secret() {
  _token=$(fetch "http://${GCE_METADATA_HOST:-metadata.google.internal}/computeMetadata/v1/instance/service-accounts/default/token" 'Metadata-Flavor: Google' access_token)
  _value=$(fetch "${_secrets}v1/$2:access" "Authorization: Bearer $_token" data)
  [ -n "$_value" ] || { complain "the job's account does not have permission to read the secret $1, or the image has neither curl nor python3"; return; }
  _value=$(printf %s "$_value" | base64 -d && echo .) && export "$1=${_value%.}"
}

# ship copies new output to the service's log, and to a piece that is named by where it ends and starts.
ship() {
  read -r _from <"$_work/shipped"
  _to=$(($(wc -c <"$_log")))
  [ "$_to" -gt "$_from" ] || return 0
  tail -c +$((_from + 1)) "$_log" | head -c $((_to - _from)) >"$_work/piece"
  [ "$_rank" != 0 ] || cat "$_work/piece" >"$_logs/$(printf %012d-%012d $((_base + _to)) $((_base + _from)))" || return 0
  cat "$_work/piece"
  echo "$_to" >"$_work/next" && mv "$_work/next" "$_work/shipped"
}
# shipped prints where earlier tries' output ends. A piece that was cut short with its machine does not count.
shipped() {
  for _piece in $(ls -r "$_logs"); do
    _to=$((1${_piece%-*} - 1000000000000)) _from=$((1${_piece#*-} - 1000000000000))
    [ $(($(wc -c <"$_logs/$_piece"))) != $((_to - _from)) ] || { echo "$_to"; return; }
  done
  echo 0
}
must_stop() {
  [ -z "$_leased" ] || { _until=$(cat "$_job/lease" 2>/dev/null) && _lease=${_until:-$_lease}; }
  if [ -e "$_job/stop/$_key" ] || [ -e "$_job/stop/$_unit" ]; then echo cancelled
  elif [ -n "$_leased" ] && [ "$(date +%s)" -ge "${_lease:-9999999999}" ]; then echo lease
  elif [ -n "$1" ] && [ "$_timeout" -gt 0 ] && [ $(($(date +%s) - $1)) -gt "$_timeout" ]; then echo timeout
  fi >"$_stop"
  [ -s "$_stop" ]
}
signal() { kill "-$1" "-$_pid" 2>/dev/null || kill "-$1" "$_pid" 2>/dev/null; }

# A signal ends the watcher only between two commands, so that nothing of its ship is still at work during the last one.
nap() { sleep "$1" >/dev/null 2>&1 & _nap=$!; wait "$_nap"; }
watch() {
  trap 'kill $_nap 2>/dev/null; exit' TERM
  while nap "$_beat"; ship; ! must_stop "$_started"; do :; done
  signal TERM; nap "$_grace"; signal KILL
}
# linger lets what the script started save its work, though the script itself has gone.
linger() { while kill -0 "-$_pid" 2>/dev/null && kill -0 "$_watcher" 2>/dev/null; do sleep 0.1; done; }
dismiss() { kill "$_watcher"; wait "$_watcher"; signal KILL; } 2>/dev/null

. "$_rows"
[ -n "$_key" ] || exit 0 # no task has this index
_logs=$_job/logs/$_key _tries=$_job/tries/$_key _checkpoints=$_job/checkpoints/$GONOGO_TASK_INDEX
mkdir -p "$_logs" "$_checkpoints" "$_shared" "$_job/state" "$_tries" || exit
[ "$_rank" != 0 ] || [ ! -e "$_tries/end" ] || exit 0 # the machine was lost after the task had ended
_base=$(shipped) _starts=0 _failures=0
# Each node counts its own starts, or a slower one would take another's for an earlier try.
for _try in "$_tries"/*; do
  case ${_try##*/} in "start.$_rank".*) _starts=$((_starts + 1)) ;; fail.*) _failures=$((_failures + 1)) ;; esac
done
[ -z "$_once" ] || [ "$_starts" = 0 ] || { mark "end.1.lost.$_unit.$_index" && : >"$_tries/end"; exit; }
echo 0 >"$_work/shipped"
export GONOGO_ATTEMPT=$((GONOGO_ATTEMPT + _starts)) GONOGO_CHECKPOINT_DIR="$_checkpoints" GONOGO_SHARED_DIR="$_shared"
export GONOGO_NODE_RANK="$_rank" GONOGO_NODE_COUNT="$_nodes" GONOGO_MASTER_ADDR="${_hosts%%[!A-Za-z0-9._-]*}"
[ -z "$SKYPILOT_NUM_NODES" ] || export SKYPILOT_NUM_NODES="$_nodes" SKYPILOT_NODE_RANK="$_rank" SKYPILOT_SETUP_NODE_RANK="$_rank" SKYPILOT_NODE_IPS="$_hosts" SKYPILOT_SETUP_NODE_IPS="$_hosts"
: >"$_tries/start.$_rank.$_starts"
mark "start.$_starts"

_status=1
[ -z "$_code" ] || tar -xzf "$_job/$_code" -C "$_work/code" 2>>"$_log" || complain "the workdir's snapshot cannot be unpacked"
files
if [ -z "$_broken" ] && ! must_stop; then
  _shell=$(command -v bash || echo sh) _started=$(date +%s)
  (cd "$_work/code" && exec $(command -v setsid) "$_shell" -e "$_work/run.sh") >>"$_log" 2>&1 </dev/null &
  _pid=$!
  watch &
  _watcher=$!
  # The service itself is ending the machine. It gets no mark, so that it starts the task again if it may.
  trap 'signal TERM; wait $_pid; linger; dismiss; ship; exit 143' TERM
  wait "$_pid" 2>/dev/null
  _status=$?
  [ ! -s "$_stop" ] || linger
  dismiss
  [ -s "$_stop" ] || [ "$_status" != 0 ] || [ "$_rank" != 0 ] || publish || _status=1
fi
ship
_why=$(cat "$_stop" 2>/dev/null)
case $_status$_why in
  0 | *cancelled | *lease) ;;
  *) [ "$_failures" -ge "$_retries" ] || [ -n "$_broken" ] || { : >"$_tries/fail.$_starts"; exit 1; } ;;
esac
mark "end.$_status.$_why.$_unit.$_index"
[ "$_rank" != 0 ] || : >"$_tries/end"
rm -rf "$_work"
# One failed task would fail its whole array, and the service would retry it, so there the mark alone tells.
[ -n "$_alone" ] && [ -z "$_why" ] && exit "$_status"
exit 0
