package job

import (
	"cmp"
	"slices"
	"strings"
)

// Support is what an engine can do, as data. The zero value supports nothing.
type Support struct {
	// Title is the engine's name in a sentence.
	Title string
	// Machines says where they come from. On a cloud, Cloud is its name and Service is what creates them.
	Machines MachineSource
	Cloud    string
	Service  Service
	// Format is that of the engine's own requests, if it has any. One that gonogo runs is sent as it is written.
	Format Format

	// Runs means that a user can ask for the engine, and gonogo can run jobs on it. Otherwise its requests are only checked,
	// and `gonogo convert` writes a job file for ConvertsTo.
	Runs       bool
	ConvertsTo Engine
	// Served means that a server may run on it what others send, as it can keep their tasks from its own files and credentials.
	// On the server's own machine, that holds only for an admin's templates.
	Served bool
	// StartsProcesses means that tasks, or what launches them, inherit gonogo's own environment. That takes Linux or macOS.
	StartsProcesses bool
	// SharesFiles means that tasks see this machine's files and programs, and so can do without a container.
	SharesFiles bool

	// Secrets are the prefixes of the references that it can resolve, such as env:.
	Secrets []string
	// Schemes are those of the URLs that inputs and outputs may have, such as gs://.
	Schemes []string
	// ImageFiles means that an image may also be a file or a URL, as Apptainer's may.
	ImageFiles bool
	// MultiNode means that one task can have several machines.
	MultiNode bool
	// Pipelines means that a task is a data pipeline, which may come from a template. Its nodes are workers, whose number and
	// size the service may choose, and the service reports what they cost.
	Pipelines bool
}

// AnyScheme is for an engine that passes every URL on to its tasks.
const AnyScheme = ""

// MachineSource is who provides an engine's machines.
type MachineSource uint8

// The providers.
const (
	OnHost    MachineSource = iota + 1 // the machine that gonogo runs on
	OnCluster                          // nodes that exist, among which a scheduler chooses
	OnCloud                            // a service creates them for the job
)

// OnHost reports whether the tasks run on the machine that gonogo runs on.
func (s Support) OnHost() bool { return s.Machines == OnHost }

// OnCluster reports whether a cluster's scheduler places the tasks.
func (s Support) OnCluster() bool { return s.Machines == OnCluster }

// OnCloud reports whether a cloud's service creates the tasks' machines.
func (s Support) OnCloud() bool { return s.Machines == OnCloud }

// TakesSecret reports whether the engine can resolve a reference.
func (s Support) TakesSecret(reference string) bool { return hasAnyPrefix(reference, s.Secrets) }

// TakesPath reports whether a path, or a URL, can be an input or an output.
func (s Support) TakesPath(path string) bool { return !IsURL(path) || hasAnyPrefix(path, s.Schemes) }

func hasAnyPrefix(text string, prefixes []string) bool {
	return slices.ContainsFunc(prefixes, func(prefix string) bool { return strings.HasPrefix(text, prefix) })
}

// RunsOn reports whether an engine can run a group in its format.
func (g *Group) RunsOn(engine Support) bool {
	return g.IsPortable() || g.Format == engine.Format || g.Traits.Runnable && engine.OnHost()
}

// FormatTraits are what the rules that hold everywhere have to know of a format.
type FormatTraits struct {
	// Title is the name of the service or tool that takes it, in a sentence.
	Title string
	// Own means that gonogo defines the format. Only gonogo launches it, on whichever engine the job names.
	Own bool
	// Runnable means that gonogo can run a service's own request on this machine. What is Portable runs anywhere.
	Runnable bool
	// Portable means that the file describes a need, for which its launcher chooses the region and the network.
	Portable bool
	// OtherClouds is the engine of a job that the format's own tool takes to a cloud where gonogo has none.
	OtherClouds Engine
	// NoCustomTypes names the command that launches such a file, if it refuses custom machine types.
	NoCustomTypes string

	Paths NativePaths
}

// NativePaths are where a job's Native document has what the rules of engines and clouds look at.
// Each is some paths for source.Node.Find, separated by spaces.
type NativePaths struct {
	Images      string // "" if the job's Image is its only one
	Labels      string // maps of them
	Timeouts    string // in seconds, as in 3600s, beside the job's Timeout
	Subnetworks string
	Buckets     string // that must be URLs in a bucket
	URLs        string // that may be
	BootImages  string // that replace the service's own

	// A live check looks these up.
	Inputs  string // objects that must exist
	Storage string // URLs whose buckets the job uses; a map with a name and no source is a bucket that the format's tool creates
	Volumes string // BUCKET/PATH, with no scheme
}

// IsIn reports whether a group is in a format, or is sent by the program of that name.
func (g *Group) IsIn(format Format) bool { return g.Format == format || g.Via == string(format) }

// FromProgram reports whether a program makes the request from its flags, which a shell has expanded or will.
func (g *Group) FromProgram() bool { return g.Via != "" }

// WrittenAs returns what results call the group's format: the program, if there is one.
func (g *Group) WrittenAs() Format { return cmp.Or(Format(g.Via), g.Format) }
