gonogo: 1
retries: 1
run: echo "try $GONOGO_ATTEMPT"; exit 3
