package batch

import (
	"strings"

	"github.com/gonogo-run/gonogo/internal/command"
	"github.com/gonogo-run/gonogo/internal/engine/gcpbatch"
	"github.com/gonogo-run/gonogo/internal/format/gcloud"
	"github.com/gonogo-run/gonogo/internal/job"
	"github.com/gonogo-run/gonogo/internal/source"
)

func readCommand(l *command.Launch) *job.Group {
	p := l.Parse(command.Grammar{
		Values: `config location job-prefix machine-type priority provisioning-model network subnetwork
			container-image-uri container-entrypoint container-commands-file script-text script-file-path` + gcloud.Values,
		Switches: "no-external-ip-address" + gcloud.Switches,
	})
	f := p.Flags
	root := gcloud.Config(l, f)
	if root == nil {
		return gcloud.Sends(l, l.Unseen(gcpbatch.Name), f, "location")
	}
	if f.Has("container-image-uri", "script-text", "script-file-path") {
		runnable := command.Overlay(source.NewMap(l.At), f, `container.imageUri=container-image-uri container.entrypoint=container-entrypoint
			script.text=script-text script.path=script-file-path`)
		root = root.With("taskGroups", root.Get("taskGroups").First().With("taskSpec.runnables", runnable))
	}
	if f.Has("machine-type", "provisioning-model") {
		instance := root.Get("allocationPolicy", "instances").First()
		instance = command.Overlay(instance, f, "policy.machineType=machine-type policy.provisioningModel=provisioning-model")
		root = root.With("allocationPolicy.instances", instance)
	}
	if f.Has("network", "subnetwork", "no-external-ip-address") {
		nic := command.Overlay(source.NewMap(l.At), f, "network=network subnetwork=subnetwork noExternalIpAddress=no-external-ip-address")
		root = root.With("allocationPolicy.network.networkInterfaces", nic)
	}
	call := source.NewMap(l.At)
	if len(p.Positional) > 0 {
		id := p.Positional[0]
		call = call.With("jobId", id.Slice(strings.LastIndex(id.Text, "/")+1, len(id.Text)).Node())
	}
	in := l.Request(call)
	in.Root = root.With("priority", f.Get("priority"))
	return gcloud.Sends(l, Read(l.Reader, in), f, "location")
}
