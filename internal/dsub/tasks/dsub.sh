# shellcheck shell=sh disable=SC2154,SC2317 # the settings come first, and the task's text calls most of these functions
# shellcheck disable=SC2015,SC3013 # a complaint follows whichever step has failed, and every shell has -ef
# Gives a task the folders and variables that dsub's scripts expect, on any engine. It needs only a POSIX shell.
# The engine has put the inputs somewhere, and takes the outputs from somewhere: $GONOGO_DSUB_TASK says where they belong.
# Its own variables start with an underscore, as they share this shell with the task's.
set +e
IFS='' _stopped='' _failed=''
trap '_stopped=1' TERM

complain() { echo "gonogo: $*" | tee -a "$_whole" >&2; _failed=1; }
held() { eval "_held=\$$1"; }

# Each takes a variable's name, the variable in which the engine holds it, and its path from the root.
# They are called three times: to copy in, to set the variables, and to copy out.
_env() { [ "$_phase" != set ] || { held "$2"; unset "$2"; export "$1=$_held"; }; }
place() {
  held "$2"
  _inside=${3:+$_root/$3}
  [ "$_phase" != set ] || { unset "$2"; export "$1=$_inside"; }
  [ -n "$3" ] && [ "$_phase" != set ]
}
_mount() {
  place "$@" && [ "$_phase" = in ] && [ ! -e "$_inside" ] || return 0
  [ -z "$_on_host" ] || { complain "$1 cannot be mounted read-only without a container"; return; }
  mkdir -p "${_inside%/*}" && ln -s "$_held" "$_inside" || complain "$1 cannot be mounted"
}
_input() {
  place "$@" && [ "$_phase" = in ] || return 0
  mkdir -p "${_inside%/*}" && each "$_held" take "${_inside%/*}" || complain "the input $1 cannot be copied: $_held: No such file or directory"
}
_input_recursive() {
  place "$@" && [ "$_phase" = in ] || return 0
  mkdir -p "$_inside" && tree "$_held" "$_inside" || complain "the input $1 cannot be copied from $_held"
}
_output() {
  place "$@" || return 0
  [ "$_phase" = out ] || { mkdir -p "${_inside%/*}"; return; }
  each "$_disk/$3" give "${_held%/*}" || [ "$_status" != 0 ] || complain "the task ended well without writing its output \$$1 ($_inside)"
}
_output_recursive() {
  place "$@" || return 0
  [ "$_phase" = out ] || { mkdir -p "$_inside"; return; }
  # Another output may have linked one of these files already, and cp would not copy it onto itself.
  for _file in "$_held"/* "$_held"/.[!.]*; do [ ! "$_file" -ef "$_disk/$3/${_file##*/}" ] || rm -f "$_file"; done
  cp -RLlf "$_disk/$3/." "$_held" 2>/dev/null || tree "$_disk/$3" "$_held" || complain "the output $1 cannot be copied"
}
# tree copies what links lead to. Where one leads nowhere cp fails, and find leaves it out.
tree() {
  cp -RLf "$1/." "$2" 2>/dev/null || (cd "$1" && find -L . \( -type d -o -type f \) -exec sh -c '
    for f; do if [ -d "$f" ]; then mkdir -p "$0/$f"; else [ "$f" -ef "$0/$f" ] || cp -Lf "$f" "$0/$f"; fi || exit; done' "$2" {} +)
}
take() { cp -Lf "$1" "$2/"; }
give() { [ "$1" -ef "$2/${1##*/}" ] || { [ ! -L "$1" ] && ln -f "$1" "$2/" 2>/dev/null; } || cp -Lf "$1" "$2/"; }

# each PATH COMMAND FOLDER fails unless the command works for a file, or for all that a * matches, hidden ones too.
each() {
  _command=$2 _folder=$3 _found=
  # shellcheck disable=SC2086 # the pattern is to be expanded, and the empty IFS keeps it one word
  case ${1##*/} in
    \**) set -- "${1%/*}"/${1##*/} "${1%/*}"/.${1##*/} ;;
    *\**) set -- "${1%/*}"/${1##*/} ;;
    *) set -- "$1" ;;
  esac
  for _file; do
    [ ! -f "$_file" ] || { "$_command" "$_file" "$_folder" && _found=1; } || return
  done
  [ -n "$_found" ]
}
_log() { _name=$1; }
phase() { _phase=$1; eval "$_task"; }

# The script writes to pipes, since opening /dev/stderr would empty a file. Where the disk can hold no pipe, it writes to the files.
# With secrets it never does: what cannot be masked here goes only to the engine, which masks its own log.
pipes() {
  _out=$_logs.stdout _err=$_logs.stderr _out_copier=
  [ -z "$_secrets" ] || { _out=/dev/stdout _err=/dev/stderr && command -v sed && command -v dd; } >/dev/null || return 0
  rm -f "$_disk/.out" "$_disk/.err" && mkfifo "$_disk/.out" "$_disk/.err" 2>/dev/null || return 0
  (copy <"$_disk/.out" >>"$_logs.stdout" 2>&1) &
  _out_copier=$!
  (copy <"$_disk/.err" >>"$_logs.stderr" 2>&1) &
  _err_copier=$! _out=$_disk/.out _err=$_disk/.err
}
copy() {
  trap '' TERM
  [ -n "$_secrets" ] || exec cat
  unset IFS
  mask
}
# holders PREFIX prints the /proc folder of each process that writes to a file whose path starts so.
# Another container's file may have the same path.
holders() {
  # shellcheck disable=SC2010 # only ls shows both where a descriptor leads and its mode
  ls -ld /proc/[0-9]*/fd/* 2>/dev/null | grep '^l.w' | grep -F -- " -> $1" | while read -r _line; do
    _link=/proc/${_line#* /proc/}
    [ ! "${_link%% -> *}" -ef "${_link#* -> }" ] || echo "${_link%%/fd/*}"
  done
}
# writers prints those that have an output open, and those of the script's that read a pipe, as they may be about to open one.
writers() {
  holders "$_outputs/"
  holders "$_errors" | while read -r _process; do [ ! -p "$_process/fd/0" ] || echo "$_process"; done
}
# ticks prints the hundredths of a second that the script's remaining processes have used.
ticks() {
  { holders "$_outputs/"; holders "$_errors"; } | sort -u | {
    _sum=0
    while read -r _process; do
      read -r _stat <"$_process/stat" || continue
      # shellcheck disable=SC2086 # the fields after the program's name
      IFS=' ' && set -- ${_stat##*) } && IFS=
      _sum=$((_sum + ${12} + ${13}))
    done
    echo "$_sum"
  }
}
# await_writers lets those finish, as in tee >(gzip >$OUT). It gives up after 15 idle seconds, and fails after 10 busy minutes.
await_writers() {
  [ -d "$_root/output" ] || return 0
  _outputs=$(cd "$_root/output" && pwd -P) _errors=$(cd "$_disk" && pwd -P)/.err _idle=0 _rounds=0 _before=0
  while [ -z "$_stopped" ] && [ "$_idle" -lt 15 ] && [ -n "$(writers)" ]; do
    [ $((_rounds += 1)) -le 600 ] || return
    sleep 1
    _now=$(ticks)
    case $((_now - _before)) in [0-4]) _idle=$((_idle + 1)) ;; *) _idle=0 ;; esac
    _before=$_now
  done
}
# own_variables prints the words that give env only the task's variables, and Slurm's. On the host, the rest are the submitter's.
own_variables() {
  IFS=' '
  for _variable in $_on_host ${_on_slurm:+$(env | sed -n 's/^\(SLURM_[A-Z0-9_]*\)=.*/\1/p' | tr '\n' ' ')}; do
    # shellcheck disable=SC2016 # for eval
    printf ' ${%s+"%s=$%s"}' "$_variable" "$_variable" "$_variable"
  done
}
# What the script has left running may hold a pipe open for ever.
drain() {
  [ -n "$_out_copier" ] || return 0
  { trap 'kill -9 $!; exit' TERM; sleep 2 & wait; kill -9 "$_out_copier" "$_err_copier"; } >/dev/null 2>&1 &
  wait "$_out_copier" "$_err_copier"
  kill $!
  wait $!
}
# relay passes the files on to the engine.
relay() { { cat <&5; cat <&6; } | tee -a "$_whole"; }
ship() {
  [ -z "$GONOGO_LOG_DIR" ] || {
    _to=$GONOGO_LOG_DIR/$_name
    mkdir -p "${_to%/*}" && cat "$_whole" >"$_to.log" && cat "$_logs.stdout" >"$_to-stdout.log" && cat "$_logs.stderr" >"$_to-stderr.log"
  }
}
follow() {
  trap 'kill $_nap 2>/dev/null; exit' TERM
  _naps=0
  while sleep 1 >/dev/null 2>&1 & _nap=$!; wait "$_nap"; [ ! -e "$_disk/.ended" ]; do
    relay
    [ $(((_naps += 1) % _every)) != 0 ] || ship
  done
}

_disk=$GONOGO_DATA_DIR _made='' _task=$GONOGO_DSUB_TASK
if [ -n "$_disk" ]; then :
elif [ -n "$_in_image" ] && mkdir -p /mnt/data 2>/dev/null && [ -w /mnt/data ]; then _disk=/mnt/data
else _made=$(mktemp -d) && _disk=$_made || exit
fi
_root=$_disk _logs=$GONOGO_CHECKPOINT_DIR/dsub.$GONOGO_ATTEMPT _whole=/dev/null
[ ! /mnt/data -ef "$_disk" ] || _root=/mnt/data
[ -z "$GONOGO_LOG_DIR" ] || { _logs=$_disk/.log _whole=$_disk/.log && : >"$_whole"; }
unset GONOGO_DSUB_TASK
mkdir -p "$_root/script" "$_root/tmp" "$_root/workingdir" && : >"$_logs.stdout" && : >"$_logs.stderr" &&
  printf %s "$_script" >"$_root/script/$_file_name" && chmod +x "$_root/script/$_file_name" || exit
exec 5<"$_logs.stdout" 6<"$_logs.stderr"

_status=1
phase in
ship || complain "the logs cannot be written"
if [ -z "$_failed$_stopped" ]; then
  follow &
  _follower=$!
  pipes
  (
    set -- "$_root/script/$_file_name"
    [ -z "$_is_command" ] || set -- "$(command -v bash || command -v sh)" "$1"
    # env would take a script's name with = for a variable.
    [ -z "$_on_host" ] || { _own=$(own_variables) && set -- /bin/sh -c 'exec "$@"' sh "$@"; }
    cd "$_root/workingdir" || exit
    [ -z "$_is_local" ] || export DATA_ROOT="$_root"
    phase set
    export TMPDIR="$_root/tmp"
    [ -z "$_on_host" ] || eval "set -- /usr/bin/env -i $_own \"\$@\""
    exec "$@"
  ) >>"$_out" 2>>"$_err" </dev/null 5<&- 6<&-
  _status=$?
  await_writers 2>/dev/null || complain "a background process was still at work, so the outputs may be incomplete; wait for it in the script"
  drain 2>/dev/null
  : >"$_disk/.ended"
  { kill "$_follower"; wait "$_follower"; } 2>/dev/null
  relay
  [ -z "$_stopped" ] || [ "$_status" != 0 ] || _status=143
  # The engine publishes these only after a success, and else keeps them apart.
  phase out
fi
ship
# Files that a container's user has made may be beyond the engine's reach.
(cd "$_disk" && rm -rf .ended .out .err input output script tmp workingdir && { [ -z "$_made" ] || rm -rf "$_made"; }) 2>/dev/null
[ "$_status" != 0 ] || [ -z "$_failed" ] || _status=1
exit "$_status"
