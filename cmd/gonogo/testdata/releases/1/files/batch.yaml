gonogo: 1
engine: batch
project: demo-project
regions: [us-central1]
staging: gs://data/staging
labels: {team: vision}
budget: 5
failover_after: 5m
public_ip: true
workdir: accounts
tasks: 2
retries: 2
spot_attempts: 1
timeout: 10m
secrets: [TOKEN]
inputs: {IN: gs://data/in.txt}
resources: {machine: n2-standard-4, cpus: 2, memory: 4GiB, disk: 50GiB, disk_type: pd-balanced, spot: true, arch: amd64}
run: cat "$IN"
