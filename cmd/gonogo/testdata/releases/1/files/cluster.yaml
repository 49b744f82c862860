gonogo: 1
engine: kubernetes
image: localhost/busybox:test
kubernetes: {namespace: default, node_selector: {kubernetes.io/os: linux}, tolerations: [dedicated], pull_secrets: [registry], run_as: 1000}
slurm: {partition: main, constraint: fast}
workdir: accounts
tasks: 2
resources: {cpus: 1, memory: 64MiB}
run: echo "task $GONOGO_TASK_INDEX"
