# Gives Podman a store of its own, and one image, which is built here from busybox.

export CONTAINERS_CONF=$GONOGO_TEST_SCRATCH/containers.conf CONTAINERS_STORAGE_CONF=$GONOGO_TEST_SCRATCH/storage.conf
export GONOGO_TEST_IMAGE=localhost/busybox:test
cat >"$CONTAINERS_CONF" <<CONF
[containers]
netns = "host" # which is the tests' own
default_ulimits = []
[engine]
cgroup_manager = "cgroupfs"
events_logger = "none"
CONF
cat >"$CONTAINERS_STORAGE_CONF" <<CONF
[storage]
driver = "overlay"
graphroot = "$GONOGO_TEST_SCRATCH/store"
runroot = "/run/podman-store"
CONF

rootfs=$GONOGO_TEST_SCRATCH/rootfs
mkdir -p "$rootfs"/{bin,usr/bin,proc,dev,sys,tmp,etc}
chmod 1777 "$rootfs/tmp"
cp /bin/busybox "$rootfs/bin"
for name in $(busybox --list); do [ "$name" = busybox ] || ln -s busybox "$rootfs/bin/$name"; done
ln -s /bin/busybox "$rootfs/usr/bin/env"
tar -C "$rootfs" -c . | podman import --quiet -c 'ENV PATH=/bin' -c 'CMD ["sleep", "2147483647"]' - "$GONOGO_TEST_IMAGE" >/dev/null
