package session

import (
	"context"
	"slices"
	"strings"
	"sync"
	"time"

	"github.com/brood/brood/catalog"
	"github.com/brood/brood/session/mcp"
)

// shared is what all of an engine's conversations have in common (H2).
type shared struct {
	pool mcp.Pool
	// lastCall ends when SessionEnd hooks must, for the process to exit in time (I7).
	lastCall context.Context
	hurry    context.CancelFunc
}

func (s *shared) close() {
	time.AfterFunc(closeGrace-600*time.Millisecond, s.hurry)
	s.pool.Close()
}

// serverHost holds a conversation's MCP servers.
type serverHost struct {
	mu sync.Mutex
	// lease has the servers of the catalog from, and rootOwn those of the root's agent file, which outlast its turns.
	from           *catalog.Catalog
	lease, rootOwn *mcp.Lease
	// patientUntil is when new sessions stop waiting for servers that are still connecting.
	patientUntil time.Time
	// closing is made with the first lease. work waits for what watches and releases leases.
	closing chan struct{}
	closed  bool
	work    sync.WaitGroup
}

// connectPatience is how long after servers were started a first request still waits for their tools.
const connectPatience = 2 * time.Second

// sharedServers returns the servers of the settings as they were last read, and starts them in the
// background if need be. With retry, those that have failed get another try.
func (c *Conversation) sharedServers(retry bool) *mcp.Lease {
	cat, x := c.Catalog().Latest(), &c.servers
	x.mu.Lock()
	defer x.mu.Unlock()
	if cat != x.from || retry {
		had := x.lease != nil
		x.from = cat
		if c.renew(&x.lease, cat, cat.MCPServers, c.cwd); !had {
			x.patientUntil = time.Now().Add(connectPatience)
		}
	}
	return x.lease
}

// renew replaces a lease. Servers that are in both stay connected. The caller holds the serverHost's lock.
func (c *Conversation) renew(lease **mcp.Lease, cat *catalog.Catalog, configs []catalog.MCPServer, dir string) {
	x, old := &c.servers, *lease
	if x.closed {
		return
	}
	if *lease = nil; len(configs) > 0 {
		if x.closing == nil {
			x.closing = make(chan struct{})
		}
		renewed := c.engine.shared.pool.Acquire(configs, dir, c.environ(cat))
		for i, server := range renewed.Servers() {
			x.work.Go(func() {
				select {
				case <-server.Ready:
					if err := renewed.Servers()[i].Err; err != nil {
						c.warn(err.Error())
					}
				case <-x.closing:
				}
			})
		}
		*lease = renewed
	}
	if old != nil {
		x.work.Go(old.Release)
	}
}

func (x *serverHost) close() {
	x.mu.Lock()
	if x.closed = true; x.closing != nil {
		close(x.closing)
		x.work.Go(x.lease.Release)
		x.work.Go(x.rootOwn.Release)
	}
	x.mu.Unlock()
	x.work.Wait()
}

// servers are a run's: the conversation's as they were when it began, and its agent file's (A11).
type servers struct{ shared, own *mcp.Lease }

// connectOwnServers gives the run its servers. Those of an isolated child's file start in its worktree (W5).
func (r *run) connectOwnServers(ctx context.Context) error {
	c, x := r.c, &r.c.servers
	r.servers.shared = c.sharedServers(r.s.isRoot())
	configs := r.agent.MCPServers
	if r.s.Fork != nil || len(configs) == 0 && !r.s.isRoot() {
		return nil
	}
	if err := r.awaitWorktree(ctx); err != nil {
		return err
	}
	x.mu.Lock()
	defer x.mu.Unlock()
	if r.s.isRoot() {
		c.renew(&x.rootOwn, r.catalog, configs, r.workspace.Root)
		r.servers.own = x.rootOwn
	} else {
		c.renew(&r.servers.own, r.catalog, configs, r.workspace.Root)
	}
	return nil
}

func (r *run) releaseOwnServers() {
	if !r.s.isRoot() {
		r.servers.own.Release()
	}
}

// A server is one that a run can use, with the lease to call it through.
type server struct {
	mcp.Status
	lease *mcp.Lease
}

// list returns the run's servers. One of its own hides a shared one of the same name.
func (s servers) list() (list []server) {
	for _, lease := range [...]*mcp.Lease{s.own, s.shared} {
		for _, status := range lease.Servers() {
			if !slices.ContainsFunc(list, func(other server) bool { return other.Name == status.Name }) {
				list = append(list, server{status, lease})
			}
		}
	}
	return list
}

// awaitServers waits, before a session's tools are fixed, for the servers that its agent file
// defines or names, which it is no use without. The others get what is left of connectPatience.
func (r *run) awaitServers(ctx context.Context) {
	x := &r.c.servers
	x.mu.Lock()
	deadline := x.patientUntil
	x.mu.Unlock()
	for _, s := range r.servers.list() {
		if !s.Pending {
			continue
		}
		name := "mcp__" + s.Name
		needed := s.lease == r.servers.own || slices.ContainsFunc(r.agent.Tools, func(entry string) bool {
			return entry == name || strings.HasPrefix(entry, name+"__")
		})
		if !needed && r.agent.Tools != nil && !r.agent.Allows(name+"__") {
			continue
		}
		var impatient <-chan time.Time
		if !needed {
			impatient = time.After(time.Until(deadline))
		}
		r.progress(func() { r.s.activity = "Connecting to " + s.Name })
		select {
		case <-s.Ready:
		case <-impatient:
		case <-ctx.Done():
		}
		r.progress(func() { r.s.activity = "" })
	}
}
