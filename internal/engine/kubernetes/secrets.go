package kubernetes

import (
	"context"
	"maps"
	"net/http"
	"slices"

	corev1 "k8s.io/api/core/v1"

	"github.com/gonogo-run/gonogo/internal/engine/kubernetes/kubeapi"
)

// secretValues returns what to mask in the copy of a pod's log: the secrets that this process has lent, and for a pod
// without a launcher to mask its own, those that its variables come from, as far as the user may read them.
func (v *view) secretValues(ctx context.Context, pod *corev1.Pod) ([]string, error) {
	lent, _ := v.Job.LentSecrets() // another terminal may lack them
	values := slices.Collect(maps.Values(lent))
	if isLaunched(&v.Job) && v.Key != nil {
		return values, nil
	}
	for _, ref := range secretsOf(pod) {
		data, err := v.readSecret(ctx, ref.Name)
		if err != nil {
			return nil, err
		}
		for key, value := range data {
			if ref.Key == "" || ref.Key == key {
				values = append(values, string(value))
			}
		}
	}
	return values, nil
}

// secretsOf returns where a pod's secret variables come from. A reference without a key is to all of its Secret.
func secretsOf(pod *corev1.Pod) (refs []corev1.SecretKeySelector) {
	for _, container := range slices.Concat(pod.Spec.InitContainers, pod.Spec.Containers) {
		for _, variable := range container.Env {
			if from := variable.ValueFrom; from != nil && from.SecretKeyRef != nil {
				refs = append(refs, *from.SecretKeyRef)
			}
		}
		for _, from := range container.EnvFrom {
			if from.SecretRef != nil {
				refs = append(refs, corev1.SecretKeySelector{LocalObjectReference: from.SecretRef.LocalObjectReference})
			}
		}
	}
	return refs
}

// readSecret asks once for each, and returns nothing for one that is gone or forbidden.
func (v *view) readSecret(ctx context.Context, name string) (map[string][]byte, error) {
	if data, known := v.secrets.Load(name); known {
		return data.(map[string][]byte), nil
	}
	var secret corev1.Secret
	err := v.client.Call(ctx, http.MethodGet, v.client.Path(secrets, name), nil, &secret)
	if err = kubeapi.UnlessGone(err); err != nil && kubeapi.Status(err) != http.StatusForbidden {
		return nil, err
	}
	v.secrets.Store(name, secret.Data)
	return secret.Data, nil
}
