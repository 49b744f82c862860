# shellcheck shell=sh disable=SC2154 # the engine's launcher sets what is not set here
# The task's log: a pipe on descriptor 9, whose lines are masked and then given to the launcher's function `record`.
# It is a pipe because a task that opens /dev/stderr would empty a file.

say() { printf 'gonogo: %s\n' "$*" >&9; }

# complain fails the task in a way that no retry can mend.
complain() {
  say "$*"
  _broken=${_broken:-$*}
}

# open_log starts the process that reads the pipe. $_secrets names the variables whose values are masked.
open_log() {
  if ! mkfifo "$_work/pipe" || { [ -n "$_secrets" ] && ! command -v sed >/dev/null; }; then
    complain "the task's log cannot be written; the image needs mkfifo, and sed to mask secrets"
    return
  fi
  (trap '' TERM && mask <"$_work/pipe" | record) &
  _relay=$!
  exec 9>"$_work/pipe"
}

# close_log returns once all is recorded, or after 20 seconds if some process has escaped with the pipe.
close_log() {
  exec 9>&-
  _naps=0
  while kill -0 "$_relay" 2>/dev/null && [ $((_naps += 1)) -le 1000 ]; do sleep 0.02; done
}

# mask copies its input without the secrets. It holds back an unfinished line, in which one may have only begun.
mask() {
  [ -n "$_secrets" ] || exec cat
  export LC_ALL=C
  _pattern=$(secret_pattern) _held=
  [ -n "$_pattern" ] || exec cat
  # dd takes what the pipe has, without waiting for more. The dot protects final newlines, and a shell cannot hold a NUL.
  while _chunk=$(dd bs=65536 count=1 2>/dev/null | tr '\000' '?' && echo .) && [ "$_chunk" != . ]; do
    _unfinished=$(printf %s "$_chunk" | tr '\r' '\n' | tail -n 1)
    _finished=$((${#_chunk} - ${#_unfinished}))
    if [ "$_finished" -gt 0 ]; then
      { printf %s "$_held" && printf %s "$_chunk" | head -c "$_finished"; } 2>/dev/null | replace_secrets
      _held=
    fi
    _held=$_held${_unfinished%.}
    # A pause gathers the lines of a task that prints often, for which the processes above would take a core.
    [ "${#_chunk}" -gt 4096 ] || sleep 0.1
  done
  printf %s "$_held" | replace_secrets
}

# The pattern reaches sed on a descriptor, as anyone on the machine can read a command line.
replace_secrets() {
  sed -E -f /dev/fd/3 3<<END
s/$_pattern/[redacted]/g
END
}

# secret_pattern prints an extended regular expression for the texts that package mask replaces.
secret_pattern() {
  _lines=$(secret_lines)
  [ -n "$_lines" ] || return 0
  _tab=$(printf '\t')
  {
    printf '%s\n' "$_lines" | escaped_forms | sed 's/[[\\/.*+?^(){}|$]/\\&/g'
    # In a URL, any other character is a plus sign or a percent sign with two digits.
    printf '%s\n' "$_lines" | sed -n '/[^A-Za-z0-9_.~-]/ { s//%/g; s/[.]/[.]/g; s/%/(%..|[+])/g; p; }'
  } | tr '\n' '|' | sed 's/|$//'
}

# secret_lines prints the lines of the values, trimmed, but for those so short that they would blot out ordinary output.
secret_lines() {
  for _name in $_secrets; do eval "printf '%s\n' \"\${$_name}\""; done |
    tr '\r' '\n' |
    sed -n 's/^[[:space:]]*//; s/[[:space:]]*$//; /..../p'
}

# escaped_forms prints each line as it is, and where that differs, as a shell's trace and as JSON write it.
escaped_forms() {
  sed -n -e 'p; h' \
    -e "s/'/'\\\\''/gp; g" \
    -e "/[\"\\\\$_tab]/ { s/[\"\\\\]/\\\\&/g; s/$_tab/\\\\t/g; p; }"
}
