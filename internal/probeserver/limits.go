package probeserver

import (
	"errors"
	"fmt"
	"sync"
	"time"

	"github.com/gpuspan/gpuspan/internal/activity/wire"
	"github.com/gpuspan/gpuspan/internal/recent"
)

// limits are what clients are held to. Those for one user keep it from taking everything.
type limits struct {
	connections, userConnections int
	// processes is more than the one that a probe's connection has, so that a recording can be sent.
	processes, userProcesses int
	userCaptures             int
	// userConnects is in connections, and bytes is for one connection.
	userConnects, bytes rate
	greeting            time.Duration
}

// MaxProcesses is how many processes one connection can carry.
const MaxProcesses = 256

var stated = limits{
	connections: 4096, userConnections: 1024,
	processes: MaxProcesses, userProcesses: 2048,
	userCaptures: 16,
	userConnects: rate{perSecond: 1000, burst: 4096},
	bytes:        rate{perSecond: 128 << 20, burst: 256 << 20},
	greeting:     10 * time.Second,
}

// cost counts a small frame as a larger one, since each takes a system call.
func cost(frame wire.Frame) float64 { return float64(max(len(frame), 1<<10)) }

type rate struct{ perSecond, burst float64 }

// A bucket is a token bucket. Its zero value is full.
type bucket struct {
	used float64
	at   time.Time
}

// take returns how long it is until n would fit, and takes nothing unless that is 0.
func (b *bucket) take(r rate, n float64, now time.Time) time.Duration {
	b.used, b.at = max(0, b.used-now.Sub(b.at).Seconds()*r.perSecond), now
	if over := b.used + n - r.burst; over > 0 {
		return time.Duration(over/r.perSecond*float64(time.Second)) + 1
	}
	b.used += n
	return 0
}

// A Refusal is why the server hung up on a client, who is told its text.
type Refusal struct {
	// Reason is one of connections, processes, rate and format.
	Reason string
	error
}

func (r Refusal) Unwrap() error { return r.error }

func refuse(reason, format string, args ...any) error {
	return Refusal{reason, fmt.Errorf(format, args...)}
}

// asRefusal blames the client for all but a connection that has broken, as a killed process's does.
func asRefusal(err error) error {
	if _, is := errors.AsType[Refusal](err); is || err == nil || errors.Is(err, wire.ErrCutOff) {
		return err
	}
	return Refusal{"format", err}
}

// A quota counts what each user holds. It is safe for concurrent use.
type quota struct {
	mu     sync.Mutex
	byUser map[int]int
}

func (q *quota) take(user, limit int) bool {
	q.mu.Lock()
	defer q.mu.Unlock()
	if q.byUser[user] >= limit {
		return false
	}
	if q.byUser == nil {
		q.byUser = map[int]int{}
	}
	q.byUser[user]++
	return true
}

func (q *quota) give(user, n int) {
	q.mu.Lock()
	defer q.mu.Unlock()
	if left := q.byUser[user] - n; left > 0 {
		q.byUser[user] = left
	} else {
		delete(q.byUser, user)
	}
}

// A gate lets connections in. One goroutine at a time calls enter.
type gate struct {
	all, byUser quota
	connects    recent.Map[int, bucket]
}

func (g *gate) enter(l *limits, user int) error {
	connects := g.connects.Get(user)
	wait := connects.take(l.userConnects, 1, time.Now())
	g.connects.Put(user, connects)
	switch {
	case wait > 0:
		return refuse("rate", "user %d connects more than %.0f times a second", user, l.userConnects.perSecond)
	case !g.byUser.take(user, l.userConnections):
		return refuse("connections", "user %d has %d connections, which is the limit; attach fewer processes", user, l.userConnections)
	case !g.all.take(0, l.connections):
		g.byUser.give(user, 1)
		return refuse("connections", "the collector has %d connections, which is the limit; attach fewer processes", l.connections)
	}
	return nil
}

func (g *gate) leave(user int) {
	g.all.give(0, 1)
	g.byUser.give(user, 1)
}
