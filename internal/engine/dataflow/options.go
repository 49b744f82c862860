package dataflow

import (
	"encoding/json"
	"fmt"
	"maps"
	"math"
	"slices"
	"strconv"
	"strings"

	api "google.golang.org/api/dataflow/v1b3"

	"github.com/gonogo-run/gonogo/internal/engine"
	"github.com/gonogo-run/gonogo/internal/source"
)

const deadlineOption = "max_workflow_runtime_walltime_seconds"

// option is one of Beam's, under its Python name.
type option struct{ name, value string }

func labels(j *engine.TaskSpec, a engine.Attempt) map[string]string {
	all := map[string]string{engine.RunLabel: engine.UnitID(j.Run), engine.UnitLabel: placeOf(j, a).name}
	maps.Copy(all, j.Cloud.Labels)
	return all
}

// serviceOptions holds the deadline, at which the service itself stops the job.
func serviceOptions(j *engine.TaskSpec, a engine.Attempt) (all []string) {
	if limit := placeOf(j, a).limit; limit > 0 {
		all = append(all, fmt.Sprintf("%s=%.0f", deadlineOption, limit.Seconds()))
	}
	if p := j.Cloud.Placement; p.Accelerator != "" {
		all = append(all, fmt.Sprintf("worker_accelerator=type:%s;count:%.0f;install-nvidia-driver", p.Accelerator, p.Count))
	}
	return all
}

func tempLocation(j *engine.TaskSpec) string {
	if j.Cloud.Staging == "" {
		return ""
	}
	return strings.TrimSuffix(j.Cloud.Staging, "/") + "/" + j.Run + "/temp"
}

// placement returns the options that say where the job runs and as whom, without those that the command sets itself.
func placement(j *engine.TaskSpec, given []string) []option {
	c, p := j.Cloud, j.Cloud.Placement
	all := []option{
		{"runner", "DataflowRunner"}, {"project", c.Project}, {"region", p.Region}, {"machine_type", p.Machine},
		{"temp_location", tempLocation(j)}, {"sdk_container_image", j.Image},
		{"service_account_email", c.ServiceAccount}, {"network", c.Network}, {"subnetwork", c.Subnetwork},
	}
	if p.Nodes > 0 {
		all = append(all, option{"max_num_workers", strconv.Itoa(p.Nodes)})
	}
	if p.DiskGiB > 0 {
		all = append(all, option{"disk_size_gb", fmt.Sprintf("%.0f", math.Ceil(p.DiskGiB))})
	}
	if p.DiskType != "" {
		all = append(all, option{"disk_type", "compute.googleapis.com/projects//zones//diskTypes/" + p.DiskType})
	}
	return slices.DeleteFunc(all, func(o option) bool { return o.value == "" || slices.Contains(given, o.name) })
}

// beamOptions words them for the job's launcher. No value has a space, so the shell may split the text.
func beamOptions(j *engine.TaskSpec, a engine.Attempt) string {
	launch := Settings.Get(j)
	language, given := launch.Style, launch.Given
	options := append(placement(j, given), option{"job_name", placeOf(j, a).name})
	// Java and Go take all labels in one option, which would replace the command's own. So does Go with service options.
	if own := labels(j, a); language == python || language == tfds {
		for _, key := range slices.Sorted(maps.Keys(own)) {
			options = append(options, option{"labels", key + "=" + own[key]})
		}
	} else if text, _ := json.Marshal(own); !slices.Contains(given, "labels") {
		options = append(options, option{"labels", string(text)})
	}
	switch service := serviceOptions(j, a); {
	case language != golang:
		for _, value := range service {
			options = append(options, option{"dataflow_service_options", value})
		}
	case len(service) > 0 && !slices.Contains(given, "dataflow_service_options"):
		options = append(options, option{"dataflow_service_options", strings.Join(service, ",")})
	}
	switch {
	case !j.Cloud.PrivateIP || slices.Contains(given, "no_use_public_ips"):
	case language == java:
		options = append(options, option{"use_public_ips", "false"})
	default:
		options = append(options, option{"no_use_public_ips", ""})
	}
	var text strings.Builder
	for _, o := range options {
		text.WriteString(o.word(language))
	}
	return text.String()
}

func (o option) word(language style) string {
	prefix := " --"
	switch language {
	case tfds:
		prefix = ","
	case java:
		o.name = source.CamelCase(strings.NewReplacer("machine_type", "worker_machine_type", "disk_type", "worker_disk_type",
			"service_account_email", "service_account").Replace(o.name))
	case golang:
		o.value = strings.Replace(o.value, "DataflowRunner", "dataflow", 1)
		o.name = strings.NewReplacer("machine_type", "worker_machine_type", "temp_location", "staging_location").Replace(o.name)
	case python:
	}
	return prefix + strings.TrimSuffix(o.name+"="+o.value, "=")
}

func templateRequest(j *engine.TaskSpec, a engine.Attempt) *api.LaunchFlexTemplateRequest {
	c := j.Cloud
	environment := &api.FlexTemplateRuntimeEnvironment{
		MachineType: c.Placement.Machine, MaxWorkers: int64(c.Placement.Nodes), DiskSizeGb: int64(math.Ceil(c.Placement.DiskGiB)),
		SdkContainerImage: j.Image, TempLocation: tempLocation(j),
		ServiceAccountEmail: c.ServiceAccount, Network: c.Network, Subnetwork: c.Subnetwork,
		AdditionalUserLabels: labels(j, a), AdditionalExperiments: serviceOptions(j, a),
	}
	if c.PrivateIP {
		environment.IpConfiguration = "WORKER_IP_PRIVATE"
	}
	return &api.LaunchFlexTemplateRequest{LaunchParameter: &api.LaunchFlexTemplateParameter{
		JobName: placeOf(j, a).name, ContainerSpecGcsPath: Settings.Get(j).Template, Parameters: parameters(j, a), Environment: environment,
	}}
}
