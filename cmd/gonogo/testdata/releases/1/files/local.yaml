gonogo: 1
name: local
budget: 10
on_budget: warn
notify: "true"
jobs:
  train:
    tasks: 2
    parallelism: 1
    rate: 3.6
    retries: 1
    timeout: 1m
    stall: 30s
    env: {STEPS: 3}
    secrets: {KEY: "env:TOKEN"}
    outputs: {OUT: out/}
    run: |
      for step in $(seq $STEPS); do echo "gonogo: metric loss=0.$step step=$step"; done
      echo saved | tee "$GONOGO_CHECKPOINT_DIR/state" > "$OUT/$GONOGO_TASK_INDEX"
  watch: {companion: true, run: sleep 60}
  report: {after: train, inputs: {IN: out/}, run: ls "$IN"}
