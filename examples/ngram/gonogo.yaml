# Finds the best order for a character language model of gonogo's own manual.
gonogo: 1
name: ngram
jobs:
  build:
    run: go build -o "$GONOGO_SHARED_DIR/ngram" main.go

  sweep:
    after: build
    tasks: orders.tsv
    inputs: {CORPUS: ../../docs}
    run: |
      "$GONOGO_SHARED_DIR/ngram" -order "$ORDER" "$CORPUS"/*.md > "$SCORE"
      cat "$SCORE"
    retries: 1
    timeout: 5m

  choose:
    after: sweep
    inputs: {SCORES: out/}
    outputs: {BEST: out/best}
    run: sort -n "$SCORES"/*.txt | head -n 1 | tee "$BEST"
