package job_test

import (
	"fmt"
	"testing"

	"github.com/gonogo-run/gonogo/internal/job"
	"github.com/gonogo-run/gonogo/internal/source"
)

func TestWhichJobsRunAtOnce(t *testing.T) {
	g := &job.Group{Jobs: []*job.Job{
		{Name: "server", Companion: true}, {Name: "prepare"}, {Name: "train", After: []job.Value[string]{{V: "prepare"}}},
	}}
	var got string
	for _, wave := range g.Waves() {
		got += fmt.Sprint((&job.Group{Jobs: wave}).JobNames())
	}
	if want := "[server prepare][server train]"; got != want {
		t.Errorf("the waves are %s; want %s", got, want)
	}
}

func TestWhatADefaultImpliesIsUnknownWithoutIt(t *testing.T) {
	at := (&source.File{Text: "4"}).Span(0, 1)
	j := &job.Job{Tasks: job.Imply(4, at, ""), Parallelism: job.Value[int]{V: 4, At: at, Origin: job.Default}}
	without, places := (&job.Group{Jobs: []*job.Job{j}}).WithoutDefaults()
	if copied := without.Jobs[0]; len(places) != 1 || copied.Tasks.Known() || copied.Parallelism.Known() || !j.Tasks.Known() {
		t.Errorf("got %d defaults and %+v; want one, and both values unknown in the copy only", len(places), copied)
	}
}

func TestAGroupIsPortableOnlyIfEachJobIs(t *testing.T) {
	copies := &job.Job{Work: job.Work{CopiesFiles: true}}
	alone, mixed := &job.Group{Jobs: []*job.Job{copies}}, &job.Group{Jobs: []*job.Job{copies, {}}}
	if !alone.IsPortable() || mixed.IsPortable() {
		t.Errorf("IsPortable is %v alone and %v beside a service's own job; want true and false", alone.IsPortable(), mixed.IsPortable())
	}
}
