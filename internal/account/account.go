// Package account is what is known of the user's accounts with clouds, and of machines that exist. What it does not hold is unknown.
package account

import (
	"fmt"
	"maps"
	"slices"

	"github.com/gonogo-run/gonogo/internal/cluster"
	"github.com/gonogo-run/gonogo/internal/field"
	"github.com/gonogo-run/gonogo/internal/job"
	"github.com/gonogo-run/gonogo/internal/offering"
	"github.com/gonogo-run/gonogo/internal/prose"
	"github.com/gonogo-run/gonogo/internal/source"
)

// Account is a dated snapshot of what one account with a cloud allows, such as a Google Cloud project. Each cloud has its own kind.
type Account interface {
	// Read adds one document of an account file, and returns false for one that is another cloud's.
	Read(r *field.Reader, doc *source.Node) bool
	// Identity returns "" for what the files do not say.
	Identity() (id, date string)
	// Limits returns the quotas for a request that names an account, or "". It returns nil if none are known, or if they are another's.
	Limits(named string) offering.Limits
}

// Inventory is an account for each cloud, by its name, and the clusters that the account files describe. A nil one knows nothing.
type Inventory struct {
	Clouds   map[string]Account
	Clusters []cluster.Cluster
	// Engines are those whose clusters an account file can describe.
	Engines cluster.Engines
}

// Of returns nil for a cloud that keeps no accounts.
func (s *Inventory) Of(cloud string) Account {
	if s == nil {
		return nil
	}
	return s.Clouds[cloud]
}

// ID returns that of a cloud's account, or "".
func (s *Inventory) ID(cloud string) (id string) {
	if a := s.Of(cloud); a != nil {
		id, _ = a.Identity()
	}
	return id
}

// Limits returns those of a cloud's account, or nil.
func (s *Inventory) Limits(cloud, named string) offering.Limits {
	if a := s.Of(cloud); a != nil {
		return a.Limits(named)
	}
	return nil
}

// With returns the set with another account for one cloud.
func (s *Inventory) With(cloud string, a Account) *Inventory {
	changed := *s
	changed.Clouds = maps.Clone(s.Clouds)
	changed.Clouds[cloud] = a
	return &changed
}

// Add reads one more account file, and returns the clouds that it is about.
func (s *Inventory) Add(file *source.File) (clouds []string, err error) {
	docs, err := source.Parse(file)
	if err != nil {
		return nil, err
	}
	if len(docs) == 0 {
		return nil, source.Errorf(file.Span(0, 0), "the account file is empty")
	}
	r := &field.Reader{Own: true}
	for _, doc := range docs {
		for _, n := range doc.List() {
			if n.Has("engine") {
				s.Clusters = append(s.Clusters, s.Engines.Read(r, n))
			} else {
				clouds = prose.Add(clouds, s.read(r, n))
			}
		}
	}
	// Nothing fills in an account file later, and a quota that is dropped would pass for unknown.
	for _, remark := range r.Remarks() {
		if !remark.Certain {
			r.Fail(job.BadValue, remark.At, "an account file cannot hold a placeholder", "write the value, or leave the entry out")
		}
	}
	return clouds, r.Err()
}

// read gives a document to the cloud that takes it.
func (s *Inventory) read(r *field.Reader, doc *source.Node) string {
	clouds := slices.Sorted(maps.Keys(s.Clouds))
	for _, cloud := range clouds {
		if s.Clouds[cloud].Read(r, doc) {
			return cloud
		}
	}
	named := doc.Get("cloud")
	r.Fail(job.BadValue, named.Span().Or(doc.At), fmt.Sprintf("gonogo knows no accounts of the cloud %q", named.String()),
		"give an account file of "+prose.Or(clouds))
	return ""
}

// Pulled is an account as it was pulled. Its JSON is an account file.
type Pulled interface {
	Describe() Description
}

// Description is an account in words.
type Description struct {
	// Kind is what its cloud calls an account, such as Project.
	Kind, ID, Date string
	Summary        []string
	Tables         []RegionalTable
	// Unknown says why each part that is missing could not be read.
	Unknown []string
}

// RegionalTable has one row for all the regions that stand alike. A heading that starts with > is that of numbers.
type RegionalTable struct {
	Head    []string
	Rows    [][]string
	Regions [][]string // of each row
}

// Add puts in one region's cells.
func (t *RegionalTable) Add(region string, cells ...string) {
	i := slices.IndexFunc(t.Rows, func(row []string) bool { return slices.Equal(row, cells) })
	if i < 0 {
		t.Rows = append(t.Rows, cells)
		t.Regions = append(t.Regions, []string{region})
		return
	}
	t.Regions[i] = append(t.Regions[i], region)
}

// Named is what a group names outside its file.
type Named struct {
	Inputs, Images []string
	Buckets        map[string][]string // by job
}

// Live is what was just looked up of the things that a job names. What is in none of its maps was not asked about.
type Live struct {
	BucketsOf map[string][]string     // by job
	Inputs    map[string]Lookup[bool] // whether each URL has anything
	Buckets   map[string]Lookup[BucketInfo]
	Images    map[string]Lookup[Image]
}

// Lookup is an answer, or why there is none.
type Lookup[T any] struct {
	Value T
	Err   error
}

// BucketInfo is what is known of one.
type BucketInfo struct {
	Exists   bool
	Location string // in lower case: a region, or a group of them such as us
	// Holds reports whether a region is within that location. It is nil for a bucket that does not exist.
	Holds func(*offering.Region) bool
	// Readers are the members of its own policy that may read its objects. The account's policy may add others.
	Readers []string
}

// Image is what a registry says of one.
type Image struct {
	Exists bool
	// Pinned is its name with its digest.
	Pinned        string
	Architectures []string
}
