gonogo: 1
name: NAME
engine: local

# Each task runs this script in this folder. Replace it with your own command.
tasks: 4
run: |
  for step in 1 2 3; do
    echo "gonogo: progress $step/3"
    sleep 0.2
  done
  echo "task $GONOGO_TASK_INDEX of $GONOGO_TASK_COUNT is done"
timeout: 1h

# To see where it is cheapest on Google Cloud, uncomment this and run `gonogo plan --engine batch`.
# resources: {accelerator: [L4, T4], cpus: 4, memory: 16GiB, spot: true}
