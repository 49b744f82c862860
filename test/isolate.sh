# Keeps real engines off the machine that tests them.

# await COMMAND... repeats a command until it works, for up to two minutes.
await() {
  local until=$((SECONDS + 120))
  until "$@" >/dev/null 2>&1; do
    [ $SECONDS -lt $until ] || { echo "gave up waiting for: $*" >&2; exit 1; }
    sleep 0.2
  done
}

# Prints the type, the options and the folder of each cgroup hierarchy.
hierarchies() { awk '$3 ~ /^cgroup2?$/ { print $3, $4, $2 }' /proc/self/mounts; }

# Prints this process's own cgroup in the hierarchy that is mounted on a folder.
own_cgroup() {
  find "$1" -name cgroup.procs -exec grep -lx $$ {} + 2>/dev/null | head -n 1 | xargs -r dirname
}

# Runs a command in new namespaces, within a child of each of this process's cgroups, and then removes all that it left.
isolate() {
  local cgroups=() own folder setting status=0
  GONOGO_TEST_SCRATCH=$(mktemp -d)
  export GONOGO_TEST_SCRATCH
  hierarchies >"$GONOGO_TEST_SCRATCH/hierarchies"
  while read -r _ _ folder; do
    own=$(own_cgroup "$folder" || true)
    [ -n "$own" ] && mkdir "$own/gonogo-test-$$" || continue
    cgroups+=("$own/gonogo-test-$$")
    for setting in cpuset.cpus cpuset.mems; do
      [ ! -s "$own/$setting" ] && [ -z "$(cat "$own/$setting" 2>/dev/null)" ] || cat "$own/$setting" >"$own/gonogo-test-$$/$setting"
    done
  done <"$GONOGO_TEST_SCRATCH/hierarchies"
  (
    for own in "${cgroups[@]}"; do echo "$BASHPID" >"$own/cgroup.procs"; done
    exec unshare --net --uts --mount --pid --ipc --cgroup --fork --mount-proc --kill-child "$@"
  ) || status=$?
  for own in "${cgroups[@]}"; do find "$own" -depth -type d -exec rmdir {} + || true; done
  rm -rf "$GONOGO_TEST_SCRATCH"
  return $status
}

# Sets up the inside of the namespaces.
settle_in() {
  local type options folder
  ip link set lo up
  ip addr add 127.0.0.2/8 dev lo # without a second address, Slurm resolves none
  hostname localhost
  for folder in /run /var/lib /var/log /dev/shm /sys/fs/cgroup; do mount -t tmpfs tmpfs "$folder"; done
  while read -r type options folder; do
    mkdir -p "$folder"
    mount -t "$type" -o "$options" "$type" "$folder"
  done <"$GONOGO_TEST_SCRATCH/hierarchies"
}
