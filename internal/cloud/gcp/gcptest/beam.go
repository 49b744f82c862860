package gcptest

import (
	"context"
	"crypto/rand"
	"encoding/json"
	"errors"
	"fmt"
	"net/http"
	"os"
	"strconv"
	"strings"
	"time"

	"cloud.google.com/go/auth/credentials"
	dataflow "google.golang.org/api/dataflow/v1b3"
	"google.golang.org/api/googleapi"
	"google.golang.org/api/option"
)

// LaunchPipeline stands in for `python pipeline.py`, as the main function of a test binary. It takes Beam's Python options,
// or those of TFDS under --beam_pipeline_options, creates the job on the fake that the environment names, and waits for its end.
func LaunchPipeline(args []string) int {
	if err := launchPipeline(context.Background(), parseBeamOptions(args)); err != nil {
		fmt.Fprintln(os.Stderr, "apache_beam.runners.dataflow.dataflow_runner.DataflowRuntimeException:", err)
		return 1
	}
	return 0
}

// beamOptions has each option's values in order. Of an ordinary option, the last holds.
type beamOptions map[string][]string

func (o beamOptions) last(names ...string) (value string) {
	for _, name := range names {
		if values := o[name]; len(values) > 0 {
			value = values[len(values)-1]
		}
	}
	return value
}

func parseBeamOptions(args []string) beamOptions {
	options := beamOptions{}
	for i, arg := range args {
		name, isOption := strings.CutPrefix(arg, "--")
		name, value, hasValue := strings.Cut(name, "=")
		if !hasValue && i+1 < len(args) && !strings.HasPrefix(args[i+1], "--") {
			value = args[i+1]
		}
		if name == "beam_pipeline_options" {
			for piece := range strings.SplitSeq(value, ",") {
				name, value, _ := strings.Cut(piece, "=")
				options[name] = append(options[name], value)
			}
		} else if isOption {
			options[name] = append(options[name], value)
		}
	}
	return options
}

func (o beamOptions) job() (*dataflow.Job, error) {
	if o.last("runner") != "DataflowRunner" {
		return nil, errors.New("the runner is not DataflowRunner")
	}
	if o.last("project") == "" || o.last("region") == "" || o.last("temp_location", "staging_location") == "" {
		return nil, errors.New("pipeline has validation errors: missing required option: project, region or temp_location")
	}
	labels := map[string]string{}
	for _, label := range append(o["labels"], o["label"]...) {
		if key, value, _ := strings.Cut(label, "="); json.Unmarshal([]byte(label), &labels) != nil {
			labels[key] = value
		}
	}
	most, _ := strconv.ParseInt(o.last("max_num_workers"), 10, 64)
	pool := &dataflow.WorkerPool{
		MachineType: o.last("machine_type", "worker_machine_type"), Network: o.last("network"), Subnetwork: o.last("subnetwork"),
		AutoscalingSettings: &dataflow.AutoscalingSettings{MaxNumWorkers: most},
	}
	if o["no_use_public_ips"] != nil {
		pool.IpConfiguration = "WORKER_IP_PRIVATE"
	}
	name := o.last("job_name")
	if name == "" {
		name = "beamapp-" + strings.ToLower(rand.Text())
	}
	return &dataflow.Job{Name: name, Labels: labels, Type: "JOB_TYPE_BATCH", ClientRequestId: rand.Text(), Environment: &dataflow.Environment{
		ServiceOptions: append(o["dataflow_service_options"], o["dataflow_service_option"]...), Experiments: append(o["experiments"],
			o["experiment"]...),
		ServiceAccountEmail: o.last("service_account_email"), TempStoragePrefix: o.last("staging_location",
			"temp_location"), WorkerPools: []*dataflow.WorkerPool{pool},
	}}, nil
}

// connect refuses any endpoint but one on loopback, so that a test which forgot its environment reaches nothing.
func connect(ctx context.Context) (*dataflow.ProjectsLocationsJobsService, error) {
	endpoint, file := os.Getenv(endpointVariable+"DATAFLOW"), os.Getenv(credentialsVariable)
	if !strings.HasPrefix(endpoint, "http://127.0.0.1:") || file == "" {
		return nil, errors.New("the environment names no fake")
	}
	found, err := credentials.NewCredentialsFromFile(credentials.ServiceAccount, file, &credentials.DetectOptions{
		Scopes: []string{dataflow.CloudPlatformScope},
	})
	if err != nil {
		return nil, err
	}
	service, err := dataflow.NewService(ctx, option.WithAuthCredentials(found), option.WithEndpoint(endpoint))
	if err != nil {
		return nil, err
	}
	return service.Projects.Locations.Jobs, nil
}

func launchPipeline(ctx context.Context, options beamOptions) error {
	asked, err := options.job()
	if err != nil {
		return err
	}
	jobs, err := connect(ctx)
	if err != nil {
		return err
	}
	// Beam repeats a call after any error but a refusal.
	persist := func(call func() (*dataflow.Job, error)) (job *dataflow.Job, err error) {
		for range 10 {
			job, err = call()
			switch refused, _ := errors.AsType[*googleapi.Error](err); {
			case refused != nil && refused.Code == http.StatusUnauthorized:
				if jobs, err = connect(ctx); err != nil {
					return nil, err
				}
				err = refused
			case err == nil || refused != nil && refused.Code < 500 && refused.Code != http.StatusTooManyRequests:
				return job, err
			}
			time.Sleep(tick)
		}
		return nil, err
	}
	project, region := options.last("project"), options.last("region")
	job, err := persist(func() (*dataflow.Job, error) { return jobs.Create(project, region, asked).Context(ctx).Do() })
	if err != nil {
		return err
	} else if job.ClientRequestId != asked.ClientRequestId {
		return fmt.Errorf("there is already an active job named %s with id: %s", job.Name, job.Id)
	}
	fmt.Printf("INFO:apache_beam.runners.dataflow.internal.apiclient:Created job with id: [%s]\n", job.Id)
	for id := job.Id; err == nil && job.CurrentState != "JOB_STATE_DONE"; {
		if job.CurrentState == "JOB_STATE_FAILED" || job.CurrentState == "JOB_STATE_CANCELLED" {
			return fmt.Errorf("the Dataflow pipeline failed. State: %s", strings.TrimPrefix(job.CurrentState, "JOB_STATE_"))
		}
		time.Sleep(5 * tick)
		job, err = persist(func() (*dataflow.Job, error) { return jobs.Get(project, region, id).Context(ctx).Do() })
	}
	return err
}
