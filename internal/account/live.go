package account

import (
	"maps"

	"github.com/gonogo-run/gonogo/internal/offering"
)

// Named is what a group names outside its file.
type Named struct {
	Inputs, Images []string
	Buckets        map[string][]string // by job
}

// Live is what was just looked up of the things that a job names. What is in none of its maps was not asked about.
type Live struct {
	BucketsOf map[string][]string     // by job
	Inputs    map[string]Lookup[bool] // whether each URL has anything
	Buckets   map[string]Lookup[Bucket]
	Images    map[string]Lookup[Image]
}

// Lookup is an answer, or why there is none.
type Lookup[T any] struct {
	Value T
	Err   error
}

// Bucket is what is known of one.
type Bucket struct {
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

// Add takes in what another cloud has looked up.
func (l *Live) Add(named Named, other *Live) {
	l.BucketsOf = merged(l.BucketsOf, nil)
	for name, buckets := range named.Buckets {
		l.BucketsOf[name] = append(l.BucketsOf[name], buckets...)
	}
	l.Inputs = merged(l.Inputs, other.Inputs)
	l.Buckets = merged(l.Buckets, other.Buckets)
	l.Images = merged(l.Images, other.Images)
}

func merged[T any](into, more map[string]T) map[string]T {
	if into == nil {
		into = map[string]T{}
	}
	maps.Copy(into, more)
	return into
}
