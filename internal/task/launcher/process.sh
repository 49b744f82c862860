# shellcheck shell=sh disable=SC2154,SC2034 # main.sh or settle.sh sets what is not set here, and reads the rest
# The task's processes. The launcher gives the function `must_stop`, which sets $_why, and $_grace and $_started in seconds.

# start_script runs $_work/run.sh in a session of its own, and with a variable that its processes inherit.
start_script() {
  _shell=$(command -v bash || command -v sh) _setsid=$(command -v setsid)
  (
    cd "$_work/code" || exit
    export GONOGO_LAUNCHER="${_work##*/}." PATH="${_tasks_path:-$PATH}"
    exec ${_setsid:+"$_setsid"} "$_shell" -e "$_work/run.sh"
  ) </dev/null >&9 2>&9 9>&- &
  _pid=$!
}

# processes prints the ids of those that are alive and have the script's session or its variable. Other tasks may share the machine.
processes() {
  {
    grep -ls ") [^Z] [0-9]* [0-9]* $_pid " /proc/[0-9]*/stat
    # With -F, busybox would stop at the first NUL.
    grep -ls "GONOGO_LAUNCHER=${_work##*/}[.]" /proc/[0-9]*/environ
  } | cut -d / -f 3 | sort -u
}

# A filter reads a pipe, and so ends by itself when its input does. What a script starts with & reads /dev/null.
is_filter() { [ -p "/proc/$1/fd/0" ]; }

# writes_to PROCESS TEXT holds if it has a file open for writing whose path has that text.
# shellcheck disable=SC2010 # only ls shows both where a descriptor leads and its mode
writes_to() { ls -l "/proc/$1/fd" 2>/dev/null | grep '^l.w' | grep -qF "$2"; }
writes_output() { writes_to "$1" "/${_work##*/}/out/"; }

# daemons prints the processes that are no filters, and writers those that have an output open.
daemons() {
  for _process in $(processes); do is_filter "$_process" || echo "$_process"; done
}
writers() {
  for _process in $(processes); do ! writes_output "$_process" || echo "$_process"; done
}

# stoppable prints all but the filters that write an output, which a signal would leave with half of it.
stoppable() {
  for _process in $(processes); do { is_filter "$_process" && writes_output "$_process"; } || echo "$_process"; done
}

# cpu_time prints the hundredths of a second that the processes and their ended children have used.
cpu_time() {
  _total=0
  for _process in $(processes); do
    read -r _stat 2>/dev/null <"/proc/$_process/stat" || continue
    # shellcheck disable=SC2086 # the fields after the program's name
    set -- ${_stat##*) }
    _total=$((_total + ${12} + ${13} + ${14} + ${15}))
  done
  echo "$_total"
}

# signal SIGNAL LIST fails if the function LIST prints no process.
signal() {
  _targets=$($2)
  # shellcheck disable=SC2086 # one word for each
  kill "-$1" $_targets 2>/dev/null
  [ -n "$_targets" ]
}

# end_within_grace LIST waits for those processes, and then kills them until none is left, as one may fork meanwhile.
end_within_grace() {
  _until=$(($(date +%s) + _grace))
  while [ -n "$($1)" ] && [ "$(date +%s)" -le "$_until" ]; do sleep 0.05; done
  _rounds=0
  while signal KILL "$1" && [ $((_rounds += 1)) -le 100 ]; do sleep 0.05; done
}

# stop_script gives the task its time to save, and sets $_status.
stop_script() {
  signal TERM stoppable || kill "$_pid" 2>/dev/null # it has only just started
  end_within_grace processes
  wait "$_pid" 2>/dev/null
  _status=$?
}

# await_end LIST SECONDS fails if those processes have not ended in that time, or the task must stop.
await_end() {
  _until=$(($(date +%s) + $2))
  while [ -n "$($1)" ]; do
    [ "$(date +%s)" -le "$_until" ] && ! must_stop || return
    sleep 0.05
  done
}

# await_work LIST SECONDS waits until those processes have ended, or the task's have been idle, under a tenth of a core, for so long.
# It sets $_cut_short if they are still at work at $_work_until, or the task must stop.
await_work() {
  _idle=0
  while _before=$(cpu_time) && ! await_end "$1" 5; do
    if [ $(($(cpu_time) - _before)) -ge 50 ]; then _idle=0; else _idle=$((_idle + 5)); fi
    [ "$_idle" -lt "$2" ] || return 0
    if [ -n "$_why" ] || { [ "$_idle" = 0 ] && [ "$(date +%s)" -gt "$_work_until" ]; }; then
      _cut_short=1
      return
    fi
  done
}

# writes_file_output PROCESS holds for a file that the task has to write, as against one in a folder output, such as a monitor's log.
writes_file_output() {
  for _link in "$_work"/owed/*; do
    [ -e "$_link" ] && writes_to "$1" "$(readlink -f "$_link")" && return
  done
  return 1
}

# end_leftovers LIST says which they were, and sets $_cut_short if one was writing a file output.
end_leftovers() {
  _names=
  for _process in $($1); do
    read -r _name 2>/dev/null <"/proc/$_process/comm" && _names="${_names:+$_names, }$_name"
    ! writes_file_output "$_process" || _cut_short=1
  done
  [ -n "$_names" ] || return 0
  say "ended what the task had left running: $_names"
  signal TERM "$1"
  end_within_grace "$1"
}

# finish_processes follows a script that has ended by itself. It lets its background writers finish, and ends the rest.
# The daemons go first, as one may hold the pipe whose end a filter is waiting for.
finish_processes() {
  [ -n "$(processes)" ] || return 0
  # They may work for as long as the script did, and at least for a minute.
  _ran=$(($(date +%s) - _started)) _cut_short=''
  _work_until=$((_started + _ran + (_ran > 60 ? _ran : 60)))
  if await_end daemons 3; then
    :
  elif [ "$_status" = 0 ] && [ -n "$(unwritten_outputs)" ]; then
    await_work daemons 30
  elif [ -n "$(writers)" ]; then
    await_work daemons 10
  fi
  end_leftovers daemons
  await_work processes 30
  [ -z "$(writers)" ] || _cut_short=1
  end_leftovers processes
  if [ -z "$_cut_short" ] || ! has_outputs; then
    _why= # an order to stop has come too late to matter
  elif [ -z "$_why" ]; then
    complain "a background process was still at work, so the outputs may be incomplete; wait for it in the script"
  fi
}
