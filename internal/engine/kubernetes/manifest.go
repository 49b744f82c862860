package kubernetes

import (
	"cmp"
	"encoding/json"
	"fmt"
	"maps"
	"math"
	"slices"
	"strings"
	"time"

	batchv1 "k8s.io/api/batch/v1"
	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/api/resource"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"github.com/gonogo-run/gonogo/internal/engine"
	"github.com/gonogo-run/gonogo/internal/engine/kubernetes/kubecheck"
	"github.com/gonogo-run/gonogo/internal/engine/spool"
	"github.com/gonogo-run/gonogo/internal/task/launcher"
)

const (
	containerName = "task"
	rankVariable  = "GONOGO_NODE_RANK"
	spotLabel     = "cloud.google.com/gke-spot"

	// Annotations by which a pod that has started is told at once.
	stopAnnotation  = "gonogo.run/stop"
	leaseAnnotation = "gonogo.run/lease"

	claimMount = "/gonogo/claim"

	// keptFor is when the cluster removes a Job that nobody came back for, with its logs and its outputs.
	keptFor = 30 * 24 * time.Hour
)

// literal keeps Kubernetes from expanding $(NAME) in a command or a variable.
func literal(text string) string { return strings.ReplaceAll(text, "$", "$$") }

func (u unit) labels() map[string]string {
	return map[string]string{engine.RunLabel: engine.UnitID(u.Job.Run), engine.UnitLabel: u.ID}
}

func (u unit) meta(name string) metav1.ObjectMeta {
	labels := map[string]string{}
	maps.Copy(labels, u.settings.Labels)
	maps.Copy(labels, u.labels())
	return metav1.ObjectMeta{Name: name, Labels: labels}
}

func (u unit) partName(n int) string { return fmt.Sprint(u.ID, "-files-", n) }
func (u unit) secretName() string    { return u.ID + "-secrets" }

// manifest returns the Job as it is sent.
func (u unit) manifest() (json.RawMessage, error) {
	if u.settings.Native != nil {
		return u.native()
	}
	j := batchv1.Job{TypeMeta: metav1.TypeMeta{APIVersion: "batch/v1", Kind: "Job"}, ObjectMeta: u.meta(u.ID), Spec: batchv1.JobSpec{
		CompletionMode: new(batchv1.IndexedCompletion), TTLSecondsAfterFinished: new(int32(keptFor.Seconds())), Template: u.pod(),
	}}
	j.Namespace = u.settings.Namespace
	if u.settings.Queue != "" {
		j.Labels[kubecheck.QueueLabel] = u.settings.Queue
	}
	if !u.IsArray() {
		// Nodes that lose one of their number start again together, which is the supervisor's to do.
		nodes := int32(max(u.settings.Nodes, 1))
		j.Spec.Completions, j.Spec.Parallelism, j.Spec.BackoffLimit = &nodes, &nodes, new(int32(0))
		return json.Marshal(j)
	}
	count := u.Attempts[len(u.Attempts)-1].Index + 1
	width := min(count, cmp.Or(u.settings.Parallelism, count))
	retries := slices.MinFunc(u.Attempts, func(a, b engine.Attempt) int { return a.Retries - b.Retries }).Retries
	j.Spec.Completions, j.Spec.Parallelism = new(int32(count)), new(int32(width))
	j.Spec.BackoffLimitPerIndex = new(int32(retries))
	j.Spec.PodFailurePolicy = &batchv1.PodFailurePolicy{Rules: []batchv1.PodFailurePolicyRule{{
		Action:          batchv1.PodFailurePolicyActionIgnore,
		OnPodConditions: []batchv1.PodFailurePolicyOnPodConditionsPattern{{Type: corev1.DisruptionTarget, Status: corev1.ConditionTrue}},
	}, {
		Action: batchv1.PodFailurePolicyActionFailIndex,
		OnExitCodes: &batchv1.PodFailurePolicyOnExitCodesRequirement{
			Operator: batchv1.PodFailurePolicyOnExitCodesOpIn, Values: []int32{launcher.FinalStatus},
		},
	}}}
	return json.Marshal(j)
}

// native adds our labels, and leaves out only what the server wrote into a Job that was exported.
func (u unit) native() (json.RawMessage, error) {
	d, err := engine.ReadDocument(u.settings.Native)
	if err != nil {
		return nil, err
	}
	metadata, spec := d.In("metadata"), d.In("spec")
	template := spec.In("template.metadata")
	podLabels := template.In("labels")
	if spec["manualSelector"] != true && (podLabels[batchv1.ControllerUidLabel] != nil || podLabels["controller-uid"] != nil) {
		delete(spec, "selector")
		for _, name := range []string{batchv1.ControllerUidLabel, batchv1.JobNameLabel, "controller-uid", "job-name"} {
			delete(metadata.In("labels"), name)
			delete(podLabels, name)
		}
	}
	for _, name := range []string{"uid", "resourceVersion", "creationTimestamp", "generation", "managedFields"} {
		delete(metadata, name)
	}
	delete(d, "status")
	// Its end and its logs would be gone before the next look. It is removed once they are kept.
	spec["ttlSecondsAfterFinished"] = keptFor.Seconds()
	metadata["namespace"] = u.settings.Namespace
	metadata.Label(u.labels())
	template.Label(u.labels())
	return d.JSON()
}

// deadline returns how long a pod may live, and what it means if that ends it. The launcher keeps to the timeout itself.
func (u unit) deadline() (time.Duration, engine.Expiry) {
	if isLaunched(&u.Job) {
		return u.Attempts[0].Limit(launcher.Patience)
	}
	return u.Attempts[0].Limit(0)
}

func (u unit) pod() corev1.PodTemplateSpec {
	c := u.settings
	p := corev1.PodTemplateSpec{ObjectMeta: u.meta(""), Spec: u.podBasics()}
	p.Annotations = map[string]string{"cluster-autoscaler.kubernetes.io/safe-to-evict": "false", "karpenter.sh/do-not-disrupt": "true"}
	p.Spec.NodeSelector = maps.Clone(c.Selector)
	if u.Attempts[0].OnDemand {
		delete(p.Spec.NodeSelector, spotLabel)
	}
	if limit, _ := u.deadline(); limit > 0 {
		p.Spec.ActiveDeadlineSeconds = new(seconds(limit))
	}
	p.Spec.TerminationGracePeriodSeconds = new(seconds(spool.Grace(u.poll)))
	if u.isGang() {
		p.Spec.Subdomain = u.ID
	}
	task := &p.Spec.Containers[0]
	task.Env, task.Resources = u.env(), resources(u.Job.Needs, c)
	// PyTorch's loaders and NCCL outgrow the 64 MiB that a container has.
	mount(&p.Spec, "memory", "/dev/shm", corev1.VolumeSource{EmptyDir: &corev1.EmptyDirVolumeSource{Medium: corev1.StorageMediumMemory}})
	if isLaunched(&u.Job) {
		u.addLauncher(&p.Spec)
		return p
	}
	for _, arg := range u.Job.Args {
		task.Args = append(task.Args, literal(arg))
	}
	return p
}

// podBasics is what a task's pod and the claim's helper pod have in common.
func (u unit) podBasics() corev1.PodSpec {
	c := u.settings
	spec := corev1.PodSpec{
		RestartPolicy: corev1.RestartPolicyNever, ServiceAccountName: c.ServiceAccount, EnableServiceLinks: new(false),
		Containers: []corev1.Container{{Name: containerName, Image: u.Job.Image}},
	}
	for _, key := range c.Tolerations {
		spec.Tolerations = append(spec.Tolerations, corev1.Toleration{Key: key, Operator: corev1.TolerationOpExists})
	}
	for _, name := range c.PullSecrets {
		spec.ImagePullSecrets = append(spec.ImagePullSecrets, corev1.LocalObjectReference{Name: name})
	}
	if id := int64(c.RunAs); id > 0 {
		spec.SecurityContext = &corev1.PodSecurityContext{
			RunAsUser: &id, RunAsGroup: &id, RunAsNonRoot: new(true),
			SeccompProfile: &corev1.SeccompProfile{Type: corev1.SeccompProfileTypeRuntimeDefault},
			FSGroup:        &id, FSGroupChangePolicy: new(corev1.FSGroupChangeOnRootMismatch),
		}
		spec.Containers[0].SecurityContext = &corev1.SecurityContext{
			AllowPrivilegeEscalation: new(false), Capabilities: &corev1.Capabilities{Drop: []corev1.Capability{"ALL"}},
		}
	}
	if u.hasClaim() {
		claim := &corev1.PersistentVolumeClaimVolumeSource{ClaimName: c.Claim}
		mount(&spec, "claim", claimMount, corev1.VolumeSource{PersistentVolumeClaim: claim})
	}
	return spec
}

func mount(spec *corev1.PodSpec, name, at string, source corev1.VolumeSource) {
	spec.Volumes = append(spec.Volumes, corev1.Volume{Name: name, VolumeSource: source})
	spec.Containers[0].VolumeMounts = append(spec.Containers[0].VolumeMounts, corev1.VolumeMount{Name: name, MountPath: at})
}

func annotation(name string) *corev1.ObjectFieldSelector {
	return &corev1.ObjectFieldSelector{FieldPath: "metadata.annotations['" + name + "']"}
}

// probeEvery is how often the kubelet looks whether a pod is calling for gonogo.
func (e *Engine) probeEvery() time.Duration { return max(e.poll*5/2, time.Second) }

func (u unit) addLauncher(spec *corev1.PodSpec) {
	task := &spec.Containers[0]
	task.Command, task.Args = []string{"sh", launcher.OrdersMount + "/launcher.sh"}, []string{literal(u.Job.Script)}
	for name, field := range map[string]*corev1.ObjectFieldSelector{
		"GONOGO_POD": {FieldPath: "metadata.name"}, "GONOGO_FAILURES": annotation(batchv1.JobIndexFailureCountAnnotation),
		"GONOGO_EVICTIONS": annotation(batchv1.JobIndexIgnoredFailureCountAnnotation),
	} {
		task.Env = append(task.Env, corev1.EnvVar{Name: name, ValueFrom: &corev1.EnvVarSource{FieldRef: field}})
	}
	slices.SortFunc(task.Env, func(a, b corev1.EnvVar) int { return strings.Compare(a.Name, b.Name) })
	*spec.TerminationGracePeriodSeconds += seconds(u.shortWait())
	isNotWaiting := &corev1.ExecAction{Command: []string{"sh", "-c", "[ ! -e " + launcher.WorkMount + "/waiting ]"}}
	task.ReadinessProbe = &corev1.Probe{
		ProbeHandler:  corev1.ProbeHandler{Exec: isNotWaiting},
		PeriodSeconds: int32(seconds(u.probeEvery())), TimeoutSeconds: 10, FailureThreshold: 1,
	}
	parts := &corev1.ProjectedVolumeSource{}
	for n := range maxParts {
		part := &corev1.SecretProjection{LocalObjectReference: corev1.LocalObjectReference{Name: u.partName(n)}, Optional: new(n > 0)}
		parts.Sources = append(parts.Sources, corev1.VolumeProjection{Secret: part})
	}
	mount(spec, "work", launcher.WorkMount, corev1.VolumeSource{EmptyDir: &corev1.EmptyDirVolumeSource{}})
	mount(spec, "files", launcher.FilesMount, corev1.VolumeSource{Projected: parts})
	orders := &corev1.ConfigMapVolumeSource{LocalObjectReference: corev1.LocalObjectReference{Name: u.ID}}
	mount(spec, "orders", launcher.OrdersMount, corev1.VolumeSource{ConfigMap: orders})
	annotations := &corev1.DownwardAPIVolumeSource{Items: []corev1.DownwardAPIVolumeFile{
		{Path: "stop", FieldRef: annotation(stopAnnotation)}, {Path: "lease", FieldRef: annotation(leaseAnnotation)},
	}}
	mount(spec, "told", launcher.AnnotationsMount, corev1.VolumeSource{DownwardAPI: annotations})
}

func (u unit) env() (env []corev1.EnvVar) {
	values := u.sharedEnv()
	if !isLaunched(&u.Job) {
		values = u.Job.Variables(u.Attempts[0])
		maps.Copy(values, u.Job.NodeVariables(u.hosts()))
		delete(values, rankVariable) // it differs from pod to pod
	}
	for _, name := range slices.Sorted(maps.Keys(values)) {
		env = append(env, corev1.EnvVar{Name: name, Value: literal(values[name])})
	}
	for _, name := range slices.Sorted(maps.Keys(u.Job.Secrets)) {
		secret, key := u.secretName(), name
		if own, ok := strings.CutPrefix(u.Job.Secrets[name], kubecheck.SecretPrefix); ok {
			secret, key, _ = strings.Cut(own, "/")
		}
		from := &corev1.SecretKeySelector{LocalObjectReference: corev1.LocalObjectReference{Name: secret}, Key: key}
		env = append(env, corev1.EnvVar{Name: name, ValueFrom: &corev1.EnvVarSource{SecretKeyRef: from}})
	}
	if u.isGang() {
		index := &corev1.EnvVarSource{FieldRef: annotation(batchv1.JobCompletionIndexAnnotation)}
		return append(env, corev1.EnvVar{Name: rankVariable, ValueFrom: index})
	}
	return append(env, corev1.EnvVar{Name: rankVariable, Value: "0"})
}

// resources makes each request its limit too, which a quota on either then accepts.
func resources(needs engine.Needs, c Settings) corev1.ResourceRequirements {
	mebibytes := func(gib float64) string { return fmt.Sprintf("%.0fMi", math.Ceil(gib*1024)) }
	list := corev1.ResourceList{}
	for name, amount := range map[corev1.ResourceName]string{
		corev1.ResourceCPU: fmt.Sprintf("%.0fm", math.Ceil(needs.CPUs*1000)), corev1.ResourceMemory: mebibytes(needs.MemoryGiB),
		corev1.ResourceEphemeralStorage: mebibytes(c.DiskGiB), corev1.ResourceName(c.GPU): fmt.Sprintf("%.0f", math.Ceil(needs.GPUs)),
	} {
		if quantity, err := resource.ParseQuantity(amount); err == nil && !quantity.IsZero() {
			list[name] = quantity
		}
	}
	return corev1.ResourceRequirements{Requests: list, Limits: list}
}
