# Keeps the English lines of a sharded corpus. README.md walks through a pilot, a budget stop and a resume.
gonogo: 1
name: corpus
budget: 0.50
jobs:
  filter:
    tasks: shards.tsv
    parallelism: 3
    retries: 1
    rate: 600 # made up, so that a few seconds cost something
    env: {LANGUAGE: en}
    run: sh filter.sh
    stall: 1m

  merge:
    after: filter
    inputs: {PARTS: out/}
    outputs: {CORPUS: out/corpus}
    run: cat "$PARTS"/*.txt > "$CORPUS" && echo "kept $(wc -l < "$CORPUS") lines"
