gonogo: 1
workdir: /
tasks: seeds.tsv
run: echo "row $SEED"
