# Every family and custom shape, in every region.
gonogo: 1
engine: batch
run: python embed.py
resources: {cpus: 3, memory: 5GiB}
