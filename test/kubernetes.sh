# Starts a Kubernetes cluster of one node, whose pods really run. It has two GPUs by name only, and no storage class.

tests=Kubernetes
export GONOGO_TEST_KUBECONFIG=${GONOGO_TEST_SCRATCH:-}/kubeconfig GONOGO_TEST_GO_IMAGE=localhost/go:test
export PATH=$programs/kubernetes/bin:$PATH KUBECONFIG=$GONOGO_TEST_KUBECONFIG

install_engine() {
  install_packages containerd runc containernetworking-plugins openssl
  install_from_conda kubernetes kubernetes-server=1.34 kubernetes-node=1.34 kubernetes-client=1.34 etcd coredns
}

start_engine() {
  ip addr add 10.99.0.1/32 dev lo
  start_control_plane
  start_node
  await kubectl get serviceaccount default
  await kubectl wait --for=condition=Ready node/localhost
  # The controller that would lift this taint is off.
  kubectl taint node localhost node.kubernetes.io/not-ready- >/dev/null
  kubectl label node localhost cloud.google.com/gke-accelerator=nvidia-l4 >/dev/null
  kubectl patch node localhost --subresource=status --type=merge -p '{"status": {"capacity": {"nvidia.com/gpu": "2"}}}' >/dev/null
  await sh -c "kubectl get node localhost -o jsonpath={.status.allocatable} | grep gpu"
  printf '.:53 {\n bind 10.99.0.1\n kubernetes cluster.local {\n  kubeconfig %s test\n  ttl 1\n }\n}\n' "$KUBECONFIG" >Corefile
  coredns >dns.log 2>&1 &
}

start_control_plane() {
  openssl genrsa -out accounts.key 2048 2>/dev/null
  printf '%s\n' admin-token,admin,1,system:masters guest-token,guest,2 >tokens.csv
  cat >"$KUBECONFIG" <<CONF
apiVersion: v1
kind: Config
current-context: test
clusters: [{name: test, cluster: {server: "https://127.0.0.1:6443", certificate-authority: $PWD/certificates/apiserver.crt}}]
users: [{name: admin, user: {token: admin-token}}, {name: guest, user: {token: guest-token}}]
contexts: [{name: test, context: {cluster: test, user: admin}}, {name: guest, context: {cluster: test, user: guest}}]
CONF
  etcd --data-dir /run/etcd --listen-client-urls http://127.0.0.1:2379 --advertise-client-urls http://127.0.0.1:2379 \
    --listen-peer-urls http://127.0.0.1:2380 >etcd.log 2>&1 &
  # With WatchList, watches lag by many seconds on this version of etcd.
  kube-apiserver --feature-gates=WatchList=false --etcd-servers=http://127.0.0.1:2379 --cert-dir=certificates \
    --bind-address=127.0.0.1 --advertise-address=127.0.0.1 --endpoint-reconciler-type=none --service-cluster-ip-range=10.0.0.0/24 \
    --token-auth-file=tokens.csv --authorization-mode=RBAC --service-account-issuer=https://localhost \
    --service-account-key-file=accounts.key --service-account-signing-key-file=accounts.key \
    --kubelet-preferred-address-types=Hostname >apiserver.log 2>&1 &
  await kubectl get --raw /readyz
  kube-controller-manager --kubeconfig="$KUBECONFIG" --leader-elect=false --secure-port=0 --root-ca-file=certificates/apiserver.crt \
    --service-account-private-key-file=accounts.key --controllers='*,-node-lifecycle-controller' --flex-volume-plugin-dir="$PWD/flex" >controllers.log 2>&1 &
  kube-scheduler --kubeconfig="$KUBECONFIG" --leader-elect=false --secure-port=0 >scheduler.log 2>&1 &
}

start_node() {
  mkdir cni
  echo '{"cniVersion": "0.4.0", "name": "pods", "plugins": [{"type": "ptp", "ipam": {"type": "host-local", "subnet": "10.88.0.0/24", "routes": [{"dst": "0.0.0.0/0"}]}}]}' >cni/10.conflist
  cat >containerd.toml <<CONF
version = 2
root = "$PWD/containerd"
disabled_plugins = ["io.containerd.internal.v1.opt"]
[plugins."io.containerd.grpc.v1.cri"]
sandbox_image = "$GONOGO_TEST_IMAGE"
restrict_oom_score_adj = true
disable_apparmor = true
cni = { bin_dir = "/usr/lib/cni", conf_dir = "$PWD/cni" }
CONF
  # The kubelet is open to all, which is safe only within this network namespace.
  cat >kubelet.yaml <<CONF
apiVersion: kubelet.config.k8s.io/v1beta1
kind: KubeletConfiguration
address: 127.0.0.1
cgroupDriver: cgroupfs
containerRuntimeEndpoint: unix:///run/containerd/containerd.sock
clusterDNS: [10.99.0.1]
clusterDomain: cluster.local
resolvConf: ""
failSwapOn: false
makeIPTablesUtilChains: false
nodeStatusUpdateFrequency: 2s
volumePluginDir: $PWD/flex
imageGCHighThresholdPercent: 100
evictionHard: {memory.available: 10Mi}
authentication: {anonymous: {enabled: true}, webhook: {enabled: false}}
authorization: {mode: AlwaysAllow}
CONF
  shield_the_kernel
  mount --make-rshared /
  containerd -c containerd.toml >containerd.log 2>&1 &
  await ctr version
  add_go_image
  podman save --quiet --output busybox.tar "$GONOGO_TEST_IMAGE"
  ctr -n k8s.io images import busybox.tar >/dev/null
  podman save --quiet "$GONOGO_TEST_GO_IMAGE" | ctr -n k8s.io images import - >/dev/null
  kubelet --node-ip 10.99.0.1 --config kubelet.yaml --kubeconfig "$KUBECONFIG" --root-dir "$PWD/kubelet" --cert-dir "$PWD/kubelet-certificates" \
    --hostname-override localhost >kubelet.log 2>&1 &
}

# The kubelet would change these for the whole machine, unless it finds them as it wants them.
shield_the_kernel() {
  local folder setting
  for folder in vm kernel; do mount -o bind,ro /proc/sys/$folder /proc/sys/$folder; done
  for setting in vm/overcommit_memory=1 kernel/panic=10 kernel/panic_on_oops=1; do
    echo "${setting#*=}" >"sysctl-${setting#*/}"
    mount --bind "sysctl-${setting#*/}" "/proc/sys/${setting%=*}"
  done
}

# The README's example needs a compiler.
add_go_image() {
  tar -C rootfs -cf go.tar .
  tar -C "$(go env GOROOT)" -rf go.tar --exclude='*_test.go' --exclude=testdata --exclude=./src/cmd --transform 's,^\.,./go,' \
    ./VERSION ./go.env ./bin/go ./pkg ./src
  podman import --quiet -c 'ENV PATH=/bin:/go/bin' -c 'ENV HOME=/tmp' go.tar "$GONOGO_TEST_GO_IMAGE" >/dev/null
  rm go.tar
}
