# shellcheck shell=sh disable=SC2154,SC2034 # the settings come first, and launcher.sh reads what is set here
# What a task reads and leaves in the buckets, which are mounted under $_mounts.

# mark WORDS leaves an empty file, whose name the supervisor reads. Only the first node speaks for a task.
mark() { [ "$_rank" != 0 ] || mark_as_any_node "$1"; }
mark_as_any_node() { true >"$_job/state/$(date +%s).$_key.$1"; }

# input VARIABLE PATH AT is what a row calls. AT is a path at which the input appears too.
input() {
  [ -z "$1" ] || export "$1=$2"
  exists "$2" || { complain "no such object: gs://${2#"$_mounts"/}" && return; }
  case $3 in
    '') return ;;
    \~/*) _at=$HOME/${3#??} ;;
    /*) _at=$3 ;;
    *) _at=$_work/code/$3 ;;
  esac
  rmdir "$_at" 2>/dev/null
  { mkdir -p "${_at%/*}" && ln -sfn "$2" "$_at"; } || complain "$3 cannot be made: Permission denied"
}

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

# find_order writes why the task has to stop, if it has, to $_work/stop.
find_order() {
  [ -z "$_leased" ] || { _renewed=$(cat "$_job/lease" 2>/dev/null) && _lease=${_renewed:-$_lease}; }
  if _order=$(cat "$_job/stop/$_key" 2>/dev/null || cat "$_job/stop/$_unit" 2>/dev/null); then
    echo "${_order:-cancelled}"
  elif [ -n "$_leased" ] && [ "$(date +%s)" -ge "${_lease:-9999999999}" ]; then
    echo lease
  elif [ -n "$_started" ] && [ "$_timeout" -gt 0 ] && [ $(($(date +%s) - _started)) -gt "$_timeout" ]; then
    echo timeout
  fi >"$_work/stop"
  [ -s "$_work/stop" ]
}
