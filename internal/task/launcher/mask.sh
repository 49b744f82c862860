# shellcheck shell=sh disable=SC2154 # whoever calls mask sets $_secrets
# Takes the values of the variables that $_secrets names out of a stream. It needs sed and dd.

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
