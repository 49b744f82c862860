# shellcheck shell=sh disable=SC2154 # main.sh or settle.sh sets what is not set here
# The task's log: a pipe on descriptor 9, whose lines are masked and then given to the transport's function `record`.
# It is a pipe because a task that opens /dev/stderr would empty a file.

say() { printf 'gonogo: %s\n' "$*" >&9; }

# complain fails the task in a way that no retry can help.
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
  (
    trap '' TERM
    if [ -n "$_secrets" ]; then mask | record; else record; fi <"$_work/pipe"
  ) &
  _relay=$!
  exec 9>"$_work/pipe"
}

# close_log returns once all is recorded, or after 20 seconds if some process has escaped with the pipe.
close_log() {
  exec 9>&-
  _naps=0
  while kill -0 "$_relay" 2>/dev/null && [ $((_naps += 1)) -le 1000 ]; do sleep 0.02; done
}

# mask copies its input without the secrets. It holds back only the last word, and only if all its bytes occur in them.
mask() {
  export LC_ALL=C
  _pattern=$(secret_pattern) _held=
  [ -n "$_pattern" ] || exec cat
  # Those that are special between brackets always count, each in the place where it is not.
  _bytes="][\\\\/^$(printf %s "$_pattern" | tr -d '][\\/^-')"
  case $_pattern in *%*) _bytes="${_bytes}[:xdigit:]" ;; esac
  exec 5>&1
  while :; do
    _report=$(mask_next 4>&1 >&5)
    _held=${_report#*=}
    _held=${_held%-}
    case ${_report%%=*} in
      *in?[1-9]*) shorten_held ;;
      # A pause gathers the lines of a task that prints often, for which these processes would take a core.
      *in?0+1*) sleep 0.1 ;;
      *) break ;;
    esac
  done
  printf %s "$_held" | replace_secrets
}

# mask_next takes what the pipe has, without waiting for more, and keeps it out of the shell, which is slow.
# On descriptor 4 it reports dd's count of 4 KiB blocks, an equals sign, what is held back, and a dash, which stands for what is to come.
mask_next() {
  { printf %s "$_held" && dd ibs=65536 obs=4096 count=1 2>&4 && printf -- -; } | tr '\000' '?' | replace_secrets "\$ {
    s/^.*[^$_bytes-]/&\\n/; /\\n/!s/^/\\n/
    h; s/^.*\\n/=/; w /dev/fd/4
    g; s/\\n.*//
  }"
}

# shorten_held lets go of a very long word, but for an end that is longer than any secret.
shorten_held() {
  [ "${#_held}" -gt $((65536 + ${#_pattern})) ] || return 0
  _held=$(printf %s "$_held" | replace_secrets)
  [ "${#_held}" -gt "${#_pattern}" ] || return 0
  printf %s "$_held" 2>/dev/null | head -c $((${#_held} - ${#_pattern}))
  _held=$(printf %s "$_held" | tail -c "${#_pattern}")
}

# replace_secrets [COMMANDS] gives sed its script on a descriptor, as anyone on the machine can read a command line.
replace_secrets() {
  sed -E -f /dev/fd/3 3<<END
$1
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
    printf '%s\n' "$_lines" | sed -n '/[^A-Za-z0-9_.~-]/ { s//%/g; s/[.]/[.]/g; s/%/(%[[:xdigit:]]{2}|[+])/g; p; }'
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
