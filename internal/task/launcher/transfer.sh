# shellcheck shell=sh disable=SC2154 # the settings come first
# Moves a task's files in and out of its pod: its arguments are VERB TASK [ARGUMENT]. The launcher and gonogo both call it.
# The file "known" lists, by checksum, the versions that gonogo has too.
cd /gonogo/work && mkdir -p shared "checkpoints/$2" || exit
own=checkpoints/$2 sum=$(command -v sha1sum || echo cksum)

sums() {
  echo none
  find shared "$own" -type f -exec "$sum" {} + 2>/dev/null || :
}

outputs() {
  [ ! -e publish ] || [ -z "$(ls out)" ] || echo out
  [ ! -e unpublished ] || echo unpublished
}

changes() {
  if [ -e started ]; then
    sums >"sums.$$"
    grep -vxFf known "sums.$$" | cut -d ' ' -f 3-
    find shared "$own" -type l
  fi
  outputs
}

# Not every tar reads a list, so too many names, or one that a list cannot hold, send the folders whole.
names_to_pack() {
  changes >"list.$$"
  while IFS= read -r name; do [ -e "$name" ] || [ -L "$name" ] || whole=1; done <"list.$$"
  if [ -z "$whole" ] && [ $(($(wc -c <"list.$$"))) -lt 100000 ]; then
    cat "list.$$"
  else
    printf '%s\n' shared "$own"
    outputs
  fi
}

# pack adds notes: the pod's phase, and the checkpoint's files, so that those which were deleted can go.
pack() {
  for phase in finished started new; do [ ! -e $phase ] || break; done
  mkdir -p "notes.$$" && echo "$phase" >"notes.$$/phase" && find "$own" ! -type d >"notes.$$/kept" || exit
  : >busy
  trap 'rm -rf busy "notes.$$" "list.$$" "sums.$$"' EXIT
  trap 'exit 1' PIPE HUP TERM
  set -f
  IFS='
'
  # shellcheck disable=SC2046 # one name to a line
  tar -czf - "notes.$$/phase" "notes.$$/kept" $(names_to_pack) && { [ ! -e "sums.$$" ] || mv "sums.$$" packed; }
}

bring() {
  # Files are overwritten only while the launcher waits for them, and never under a task that has gone ahead.
  until [ -e waiting ] || [ -e started ]; do sleep 0.2; done
  if [ -e started ] || [ -e delivered ]; then
    share
    return
  fi
  : >busy
  trap 'rm -f busy' EXIT
  rm -rf "$own" && mkdir "$own" && tar -xzf - && [ -e whole ] && sums >known && : >delivered
}

share() {
  [ ! -e packed ] || mv packed known
  rm -rf incoming && mkdir -p incoming/shared && tar -xzf - -C incoming && cd incoming && [ -e whole ] || exit
  # A version that this pod has had may be older than its own.
  # shellcheck disable=SC2094 # grep has read the list before a line is added
  find shared -type f -exec "$sum" {} + | grep -vxFf ../known | while IFS= read -r line; do
    name=${line#* * }
    mkdir -p "../${name%/*}" && mv -f "$name" "../$name" && printf '%s\n' "$line" >>../known
  done
}

# snapshot packs the drafts of a task that runs, unless they pass 16 MiB or are as they were the last time.
snapshot() {
  [ -e started ] && [ ! -e finished ] && [ "$(du -sk out | cut -f 1)" -le 16384 ] || return 0
  version=$(find out -type f -exec "$sum" {} + | "$sum")
  [ "$version" != "$(cat snapshot)" ] || return 0
  # tar fails for a file that is being written, but packs it.
  tar -czf - out && echo "$version" >snapshot
  return 0
} 2>/dev/null

# has_long_log holds once the kubelet's file, with some 40 bytes more for each line, may have been rotated, and while the copy is whole.
has_long_log() {
  bytes=$(($(wc -c <log))) lines=$(($(wc -l <log)))
  [ $((bytes + 40 * lines)) -ge 1000000 ] && [ "$bytes" -lt "$_copy_bytes" ]
}

# print_log LINES says whether the task has finished, and prints the copy of its log after so many lines.
print_log() {
  has_long_log || { echo unusable && return; }
  if [ -e finished ]; then echo finished; else echo started; fi
  tail -n +$(($1 + 1)) log
}

case $1 in
  settle) sums >"known.$$" && mv "known.$$" known ;;
  changed) [ -n "$(changes)" ] ;;
  pack) pack ;;
  bring) bring ;;
  share) share ;;
  snapshot) snapshot ;;
  long-log) has_long_log ;;
  log) print_log "$3" ;;
  release) : >collected ;;
esac
