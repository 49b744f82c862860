# shellcheck shell=sh disable=SC2154,SC2034 # main.sh or settle.sh sets what is not set here, and reads the rest
# The task's files. It writes its outputs to drafts, which are folders under $_work/out.

# exists PATH allows a * in the last part.
exists() {
  # shellcheck disable=SC2086 # the pattern is to be expanded, and the empty IFS keeps it one word
  case $1 in
    *\**) (IFS= && set -- "${1%/*}"/${1##*/} && [ -e "$1" ]) ;;
    *) [ -e "$1" ] ;;
  esac
}

# input VARIABLE PATH ORIGIN AT is what a row calls. PATH is under $_inputs, and AT a path at which the input appears too.
input() {
  [ -z "$1" ] || export "$1=$_inputs/$2"
  if ! exists "$_inputs/$2"; then
    case $3 in
      *://*) complain "no such object: $3" ;;
      *) complain "the input $1 does not exist: $3: No such file or directory" ;;
    esac
    return
  fi
  case $4 in
    '') return ;;
    \~/*) _at=$HOME/${4#??} ;;
    /*) _at=$4 ;;
    *) _at=$_work/code/$4 ;;
  esac
  rmdir "$_at" 2>/dev/null
  { mkdir -p "${_at%/*}" && ln -sfn "$_inputs/$2" "$_at"; } || complain "$4 cannot be made: Permission denied"
}

# output VARIABLE DRAFT NAME OWED is what a row calls. A folder has no NAME, and OWED marks a file that the task has to write.
output() {
  mkdir -p "$_work/out/$2" "$_work/owed" && export "$1=$_work/out/$2${3:+/$3}"
  [ -z "$4" ] || ln -s "$_work/out/$2/$3" "$_work/owed/$1"
}

has_outputs() { [ -n "$(ls "$_work/out")" ]; }

unwritten_outputs() {
  for _link in "$_work"/owed/*; do
    [ ! -L "$_link" ] || [ -e "$_link" ] || echo "${_link##*/}"
  done
}

# walk FOLDER FUNCTION calls that with each file and folder below, until it fails. It follows links. Many images have no find.
walk() {
  for _entry in "$1"/* "$1"/.[!.]* "$1"/..?*; do
    if [ ! -e "$_entry" ] || leads_back "$_entry"; then continue; fi
    "$2" "$_entry" || return
    [ ! -d "$_entry" ] || walk "$_entry" "$2" || return
  done
}

# leads_back holds for a link to a folder that it lies in.
leads_back() {
  [ -L "$1" ] && [ -d "$1" ] || return
  _target=$(readlink -f "$1")
  case $(readlink -f "${1%/*}")/ in "${_target%/}"/*) ;; *) return 1 ;; esac
}

is_no_file() { [ ! -f "$1" ]; }
has_files() { ! walk "$1" is_no_file; }

# may_publish holds for a task that has succeeded, and for a companion that was ended with its group, whatever its status.
may_publish() {
  if [ "$_why" = publish ] && [ -n "$_pid" ] && has_outputs; then
    _status=0 _why=
  elif [ "$_why" = publish ]; then
    _why=cancelled
  elif [ "$_status$_why$GONOGO_NODE_RANK" = 00 ]; then
    for _name in $(unwritten_outputs); do complain "the task ended well without writing its output \$$_name"; done
  fi
  [ "$_status$_why$_broken$GONOGO_NODE_RANK" = 00 ]
}
