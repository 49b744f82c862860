# shellcheck shell=sh disable=SC2154,SC2034 # the settings come first, and main.sh reads what is set here
# The transport for machines that have the buckets mounted under $_mounts. $_job is the job's folder in one of them.

# mark WORDS leaves an empty file, whose name the supervisor reads. Only the first node speaks for a task.
mark() { [ "$_rank" != 0 ] || mark_as_any_node "$1"; }
mark_as_any_node() { true >"$_job/state/$(date +%s).$_key.$1"; }

# copy_draft DRAFT FOLDER makes the folders first, as cp fails where another task makes one at the same moment.
copy_draft() {
  _draft=$_work/out/$1 _folder=$2
  mkdir -p "$_folder" && walk "$_draft" make_folder && cp -RL "$_draft/." "$_folder/"
}
make_folder() { [ ! -d "$1" ] || mkdir -p "$_folder${1#"$_draft"}"; }

# A row's function `drafts` calls one of the next three with each DRAFT VARIABLE DESTINATION, until it fails.
copy_to_destination() { copy_draft "$1" "$3"; }

copy_unpublished() {
  ! has_files "$_work/out/$1" || copy_draft "$1" "$_kept/$2"
  return 0 # one bad file must not cost the other drafts
}

# copy_replaced keeps the objects that a draft's files will overwrite. It costs one look for each file, and none for a new folder.
copy_replaced() {
  _draft=$_work/out/$1 _folder=$_kept/$2 _destination=$3
  [ ! -d "$3" ] || walk "$_draft" copy_if_replaced
}

copy_if_replaced() {
  _old=$_destination${1#"$_draft"} _copy=$_folder${1#"$_draft"}
  [ -f "$1" ] && [ -f "$_old" ] && ! cmp -s "$_old" "$1" 2>/dev/null || return 0
  mkdir -p "${_copy%/*}" && cp "$_old" "$_copy"
}

# publish overwrites nothing before all that it will overwrite is kept.
publish() {
  _kept=$_job/replaced/$_key.$_starts
  if ! drafts copy_replaced 2>&9; then
    complain "the files that the outputs would replace cannot be kept"
    return 1
  fi
  [ ! -d "$_kept" ] || mark "replaced.$_starts"
  drafts copy_to_destination 2>&9 || { complain "the outputs cannot be published" && return 1; }
}

# keep_unpublished leaves its mark first, as the machine may go before it is done.
keep_unpublished() {
  has_files "$_work/out" || return 0
  _kept=$_job/unpublished/$_key.$_starts
  [ "$_rank" = 0 ] || _kept=$_kept/node-$_rank
  mark_as_any_node "unpublished.$_starts"
  drafts copy_unpublished 2>&9
}

# ship copies new output to a piece that is named by where it ends and starts, and to the service's log.
ship() {
  read -r _from <"$_work/shipped"
  _to=$(($(wc -c <"$_work/log")))
  [ "$_to" -gt "$_from" ] || return 0
  tail -c +$((_from + 1)) "$_work/log" | head -c $((_to - _from)) >"$_work/piece"
  _piece=$(printf %012d-%012d $((_base + _to)) $((_base + _from)))
  [ "$_rank" != 0 ] || cat "$_work/piece" >"$_logs/$_piece" || return 0
  cat "$_work/piece"
  echo "$_to" >"$_work/next" && mv "$_work/next" "$_work/shipped"
}

# earlier_output prints where that of earlier tries ends. A piece that was cut short with its machine does not count.
earlier_output() {
  # shellcheck disable=SC2045 # the names are digits, and the last comes first
  for _piece in $(ls -r "$_logs"); do
    # The 1 keeps the zeros from making a number octal.
    _to=$((1${_piece%-*} - 1000000000000)) _from=$((1${_piece#*-} - 1000000000000))
    [ $(($(wc -c <"$_logs/$_piece"))) != $((_to - _from)) ] || { echo "$_to" && return; }
  done
  echo 0
}

# count_tries sets $_starts and $_failures. Each node counts its own starts, or a slower one would take another's for an earlier try.
count_tries() {
  _starts=0 _failures=0
  for _try in "$_tries"/*; do
    case ${_try##*/} in
      "start.$_rank".*) _starts=$((_starts + 1)) ;;
      fail.*) _failures=$((_failures + 1)) ;;
    esac
  done
}

find_rows() {
  _rows=$_job/units/$_unit/$((_index / 1000)).sh
  [ ! -r "$_rows" ] || return 0
  echo "gonogo: the staging bucket cannot be read: $_rows: Permission denied" >&2
  exit 1
}

begin() {
  _logs=$_job/logs/$_key _tries=$_job/tries/$_key _checkpoints=$_job/checkpoints/$GONOGO_TASK_INDEX _inputs=$_mounts
  mkdir -p "$_logs" "$_checkpoints" "$_shared" "$_job/state" "$_tries" || exit
  [ "$_rank" != 0 ] || [ ! -e "$_tries/end" ] || exit 0 # the machine was lost after the task had ended
  count_tries
  if [ -n "$_once" ] && [ "$_starts" != 0 ]; then
    mark "end.1.lost.$_unit.$_index" && : >"$_tries/end"
    exit
  fi
  _work=$(mktemp -d ${GONOGO_DATA_DIR:+"$GONOGO_DATA_DIR/.gonogo.XXXXXX"}) && echo 0 >"$_work/shipped" || exit
  exec 9>>"$_work/log"
  _base=$(earlier_output)
  : >"$_tries/start.$_rank.$_starts"
  mark "start.$_starts"
  read_secrets
}

await_start() { :; }
record() { exec cat >>"$_work/log"; }

read_orders() {
  [ -z "$_leased" ] || { _renewed=$(cat "$_job/lease" 2>/dev/null) && _lease=${_renewed:-$_lease}; }
  _order=$(cat "$_job/stop/$_key" 2>/dev/null || cat "$_job/stop/$_unit" 2>/dev/null) && _order=${_order:-cancelled}
}

on_beat() {
  [ -z "$_why" ] || [ -n "$_answered" ] || { mark "stopping.$_starts" && _answered=1; }
  ship
}

# finish leaves no mark where the service is to start the task again, if it may.
finish() {
  { [ -n "$_publishes" ] && publish; } || keep_unpublished
  end_watch
  close_log
  ship
  rm -rf "$_work"
  [ -z "$_going" ] || exit 143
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
