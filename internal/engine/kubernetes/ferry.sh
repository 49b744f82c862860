# Moves a task's files in and out of its pod: ferry.sh VERB TASK. The launcher and gonogo both call it.
# The file "known" lists, by checksum, the versions that gonogo has too.
cd /gonogo/work && mkdir -p shared "checkpoints/$2" || exit
own=checkpoints/$2 sum=$(command -v sha1sum || echo cksum)
sums() { echo none; find shared "$own" -type f -exec "$sum" {} + 2>/dev/null || :; }
changes() {
  [ ! -e started ] || { sums >"sums.$$"; grep -vxFf known "sums.$$" | cut -d ' ' -f 3-; find shared "$own" -type l; }
  [ ! -e publish ] || [ -z "$(ls out)" ] || echo out
}
case $1 in
  settle) sums >"known.$$" && mv "known.$$" known ;;
  changed) [ -n "$(changes)" ] ;;
  pack)
    # Its notes are the pod's phase, and the checkpoint's files, so that those which were deleted can go.
    for phase in finished started new; do [ ! -e $phase ] || break; done
    mkdir -p "notes.$$" && echo $phase >"notes.$$/phase" && find "$own" ! -type d >"notes.$$/kept" || exit
    : >busy
    trap 'rm -rf busy "notes.$$" "list.$$" "list.$$.all" "sums.$$"' EXIT
    trap 'exit 1' PIPE HUP TERM
    # Not every tar reads a list, so too many names, or one that a list cannot hold, send the folders whole.
    changes >"list.$$"
    while IFS= read -r name; do [ -e "$name" ] || [ -L "$name" ] || whole=1; done <"list.$$"
    [ -z "$whole" ] && [ $(($(wc -c <"list.$$"))) -lt 100000 ] || { echo shared; echo "$own"; grep -x out "list.$$"; } >"list.$$.all"
    set -f
    IFS='
'
    set -- $(cat "list.$$.all" 2>/dev/null || cat "list.$$")
    tar -czf - "notes.$$/phase" "notes.$$/kept" "$@" && { [ ! -e "sums.$$" ] || mv "sums.$$" packed; }
    ;;
  bring)
    # Nothing is unpacked before the launcher has unpacked its own, older, copies.
    while [ ! -e known ]; do sleep 0.2; done
    : >busy
    trap 'rm -f busy' EXIT
    rm -rf "$own" && mkdir "$own" && tar -xzf - && [ -e whole ] && sums >known && : >delivered
    ;;
  share)
    [ ! -e packed ] || mv packed known
    rm -rf incoming && mkdir -p incoming/shared && tar -xzf - -C incoming && cd incoming && [ -e whole ] || exit
    # A version that this pod has had may be older than its own.
    find shared -type f -exec "$sum" {} + | grep -vxFf ../known | while IFS= read -r line; do
      name=${line#* * }
      mkdir -p "../${name%/*}" && mv -f "$name" "../$name" && printf '%s\n' "$line" >>../known
    done
    ;;
  release) : >collected ;;
esac
