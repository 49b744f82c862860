# shellcheck shell=sh
# Encrypts a file for the pod's log, which the cluster's log store keeps: encrypt.sh KEY-FILE FILE.
# It prints the nonce, the size and the text, in words of 32 bits. The cipher is ChaCha20 (RFC 8439), as an image may have no tool for any.
read -r key <"$1" || exit
nonce=$(od -An -v -N 12 -t u4 /dev/urandom) || exit
word=4294967295 counter=0

# quarter_round takes the names of four variables.
quarter_round() {
  : $(($1 = ($1 + $2) & word)) $(($4 ^= $1)) $(($4 = ($4 << 16 | $4 >> 16) & word))
  : $(($3 = ($3 + $4) & word)) $(($2 ^= $3)) $(($2 = ($2 << 12 | $2 >> 20) & word))
  : $(($1 = ($1 + $2) & word)) $(($4 ^= $1)) $(($4 = ($4 << 8 | $4 >> 24) & word))
  : $(($3 = ($3 + $4) & word)) $(($2 ^= $3)) $(($2 = ($2 << 7 | $2 >> 25) & word))
}

# next_block sets $stream to the next 16 words of the key stream.
next_block() {
  # shellcheck disable=SC2086 # they are lists
  set -- 1634760805 857760878 2036477234 1797285236 $key $counter $nonce
  a=$1 b=$2 c=$3 d=$4 e=$5 f=$6 g=$7 h=$8 i=$9 j=${10} k=${11} l=${12} m=${13} n=${14} o=${15} p=${16}
  for _ in 1 2 3 4 5 6 7 8 9 10; do
    quarter_round a e i m; quarter_round b f j n; quarter_round c g k o; quarter_round d h l p
    quarter_round a f k p; quarter_round b g l m; quarter_round c h i n; quarter_round d e j o
  done
  stream='' counter=$((counter + 1))
  for mixed in "$a" "$b" "$c" "$d" "$e" "$f" "$g" "$h" "$i" "$j" "$k" "$l" "$m" "$n" "$o" "$p"; do
    stream="$stream $(((mixed + $1) & word))"
    shift
  done
}

# shellcheck disable=SC2086 # it is a list
printf %08x $nonce $(($(wc -c <"$2")))
od -An -v -t u4 "$2" | {
  set --
  while read -r line; do
    for plain in $line; do
      # shellcheck disable=SC2086 # it is a list
      [ $# -gt 0 ] || { next_block && set -- $stream; }
      printf %08x $((plain ^ $1))
      shift
    done
  done
}
