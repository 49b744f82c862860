# claim.sh NAMESPACE gives a namespace of the test cluster the claim "data", on a folder of its one node.
set -e
kubectl apply --filename - <<MANIFEST
apiVersion: v1
kind: PersistentVolume
metadata: {name: $1}
spec: {capacity: {storage: 1Gi}, accessModes: [ReadWriteMany], hostPath: {path: $GONOGO_TEST_SCRATCH/claims/$1, type: DirectoryOrCreate}}
---
apiVersion: v1
kind: PersistentVolumeClaim
metadata: {name: data, namespace: $1}
spec: {volumeName: $1, accessModes: [ReadWriteMany], resources: {requests: {storage: 1Gi}}}
MANIFEST
kubectl wait --namespace "$1" '--for=jsonpath={.status.phase}=Bound' --timeout=2m pvc/data
