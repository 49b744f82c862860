package run

import (
	"fmt"

	"go.yaml.in/yaml/v4"

	"github.com/gonogo-run/gonogo/internal/engine"
	"github.com/gonogo-run/gonogo/internal/job"
	"github.com/gonogo-run/gonogo/internal/ledger"
)

// restFile is a job file with only what a run asks of its project.
type restFile struct {
	Version        int                `yaml:"gonogo"`
	Engine         string             `yaml:"engine"`
	Project        string             `yaml:"project"`
	Regions        []string           `yaml:"regions,flow"`
	ServiceAccount string             `yaml:"service_account,omitempty"`
	Network        string             `yaml:"network,omitempty"`
	Subnetwork     string             `yaml:"subnetwork,omitempty"`
	PublicIP       bool               `yaml:"public_ip"`
	Jobs           map[string]restJob `yaml:"jobs"`
}

type restJob struct {
	Run       string            `yaml:"run"`
	Tasks     int               `yaml:"tasks"`
	After     []string          `yaml:"after,omitempty,flow"`
	Companion bool              `yaml:"companion,omitempty"`
	Inputs    map[string]string `yaml:"inputs,omitempty"`
	Resources restResources     `yaml:"resources,omitempty"`
}

type restResources struct {
	Machine      string   `yaml:"machine,omitempty"`
	Accelerator  string   `yaml:"accelerator,omitempty"`
	Provisioning job.Mode `yaml:"provisioning,omitempty"`
	Nodes        int      `yaml:"nodes,omitempty"`
	Disk         float64  `yaml:"disk,omitempty"`
	DiskType     string   `yaml:"disk_type,omitempty"`
}

// restOf writes a job file that asks a project for what a cloud run's unfinished jobs need in one of its placements:
// a task for each machine that they use at once, and their inputs in buckets. It is for checking, and runs nothing.
func restOf(run ledger.Run, specs []engine.JobSpec, placement int) (string, error) {
	cloud := specs[0].Job.Cloud
	file := restFile{
		Version: 1, Engine: run.Engine, Project: cloud.Project, Regions: []string{specs[0].Placements[placement].Region},
		ServiceAccount: cloud.ServiceAccount, Network: cloud.Network, Subnetwork: cloud.Subnetwork, PublicIP: !cloud.PrivateIP,
		Jobs: map[string]restJob{},
	}
	left := func(i int) int {
		if specs[i].Companion {
			return run.Jobs[i].Total
		}
		return run.Jobs[i].Total - run.Jobs[i].Succeeded
	}
	for i, spec := range specs {
		if left(i) == 0 {
			continue
		}
		p := spec.Placements[placement]
		atOnce, perMachine := min(left(i), spec.Slots), max(p.TasksPerMachine, 1)
		j := restJob{Run: "true", Tasks: (atOnce + perMachine - 1) / perMachine, Companion: spec.Companion, Resources: resourcesOf(p)}
		for _, earlier := range spec.After {
			if left(earlier) > 0 {
				j.After = append(j.After, specs[earlier].Job.Name)
			}
		}
		if len(j.After) == 0 { // or an earlier job may be yet to write them
			j.Inputs = bucketInputs(spec.Job.Files)
		}
		file.Jobs[spec.Job.Name] = j
	}
	text, err := yaml.Marshal(file)
	return string(text), err
}

func resourcesOf(p engine.Placement) restResources {
	r := restResources{Machine: p.Machine, Provisioning: p.Mode, Nodes: p.Nodes, Disk: p.DiskGiB, DiskType: p.DiskType}
	if p.Attached {
		r.Accelerator = fmt.Sprintf("%s:%v", p.Accelerator, p.Count)
	}
	return r
}

func bucketInputs(files []engine.File) map[string]string {
	inputs := map[string]string{}
	for _, f := range files {
		if !f.Output && job.IsURL(f.Path) {
			inputs[f.Variable] = f.Path
		}
	}
	return inputs
}
