package server

import (
	"cmp"
	"net"
	"net/http"
	"strconv"
	"sync"
	"time"

	"golang.org/x/time/rate"
)

// inTurn has a team server work on only a few of a person's files at once, so that nobody can take all its memory or its cores.
func (c *call) inTurn(work func()) {
	if !c.isTeam || c.route.body != textBody && c.route.body != fileBody {
		work()
		return
	}
	files := c.share().files
	select {
	case files <- struct{}{}:
		defer func() { <-files }()
		work()
	case <-c.ctx.Done():
		c.fail(refuse(http.StatusServiceUnavailable, "the request was given up"))
	}
}

// share is how much one person can have going on at once: files that are being worked on, and feeds that are open.
type share struct{ files, feeds chan struct{} }

func (c *call) share() share {
	const files, feeds = 2, 16
	s, _ := c.shares.LoadOrStore(c.person.ID, share{make(chan struct{}, files), make(chan struct{}, feeds)})
	return s.(share)
}

// limits are the rates of requests: of each person, of each person's launches, which call the cloud,
// and of each address that has not signed in.
type limits struct{ people, launches, strangers *limiter }

func newLimits(o Options) limits {
	const ofMember, ofSingleUser, launches, strangers = 50, 20_000, 2, 20
	each := cmp.Or(o.Rate, ofSingleUser)
	if o.Team {
		each = cmp.Or(o.Rate, ofMember)
	}
	// A class that shares an address joins within a minute.
	return limits{newLimiter(each, max(int(4*each), 1)), newLimiter(launches, 100), newLimiter(strangers, 500)}
}

func (l limits) allow(c *call) bool {
	if c.route.pattern == healthPattern || c.route.pattern == assetsPattern {
		return true
	}
	if !c.signedIn {
		address, _, _ := net.SplitHostPort(c.r.RemoteAddr)
		return l.strangers.allow(address)
	}
	person := strconv.FormatInt(c.person.ID, 10)
	return l.people.allow(person) && (!c.route.launches || l.launches.allow(person))
}

// limiter has a bucket of tokens for each caller.
type limiter struct {
	perSecond rate.Limit
	burst     int

	mu      sync.Mutex
	buckets map[string]*rate.Limiter
	sweptAt time.Time
}

func newLimiter(perSecond float64, burst int) *limiter {
	return &limiter{perSecond: rate.Limit(perSecond), burst: burst, buckets: map[string]*rate.Limiter{}}
}

func (l *limiter) allow(caller string) bool {
	l.mu.Lock()
	defer l.mu.Unlock()
	// A full bucket is as good as a new one.
	if time.Since(l.sweptAt) > time.Minute {
		for other, bucket := range l.buckets {
			if bucket.Tokens() >= float64(l.burst) {
				delete(l.buckets, other)
			}
		}
		l.sweptAt = time.Now()
	}
	if l.buckets[caller] == nil {
		l.buckets[caller] = rate.NewLimiter(l.perSecond, l.burst)
	}
	return l.buckets[caller].Allow()
}
