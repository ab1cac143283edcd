// Package mcp is the MCP client: a pool of connections that sessions share (H2).
package mcp

import (
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"slices"
	"strings"
	"sync"

	"github.com/brood/brood/catalog"
	"github.com/brood/brood/session/tool"
)

// A Pool holds one connection for each distinct server. Its zero value is ready, and it is safe for concurrent use.
type Pool struct {
	mu      sync.Mutex
	servers map[string]*server
	closed  bool
	// live counts the servers that have not been shut down yet.
	live sync.WaitGroup
}

// A Lease keeps servers connected until it is released.
type Lease struct {
	pool    *Pool
	servers []*server
	release sync.Once
}

// A Tool is one of a server's tools.
type Tool struct {
	// Name is mcp__<server>__<tool>, in a form that every provider accepts.
	Name, Description string
	Schema            json.RawMessage
	// Server is the configured name. ReadOnly is the server's own claim.
	Server   string
	ReadOnly bool

	remote string
}

// Acquire starts connecting to those of the servers that nobody holds yet, and returns at once.
// Programs run in dir with env, from which the caller has removed provider keys (P5).
// Of two servers with one name, the first counts.
func (p *Pool) Acquire(configs []catalog.MCPServer, dir string, env []string) *Lease {
	p.mu.Lock()
	defer p.mu.Unlock()
	lease := &Lease{pool: p}
	for _, config := range configs {
		if p.closed || slices.ContainsFunc(lease.servers, func(s *server) bool { return s.config.Name == config.Name }) {
			continue
		}
		key := keyOf(config, dir, env)
		s := p.servers[key]
		if s == nil {
			if p.servers == nil {
				p.servers = map[string]*server{}
			}
			s = newServer(key, config, dir, env)
			p.servers[key] = s
			p.live.Add(1)
		}
		s.holders++
		if c := s.connect(); s.first == nil {
			s.first = c
		}
		lease.servers = append(lease.servers, s)
	}
	return lease
}

// keyOf is equal for servers that would behave alike. A program depends on its folder and environment too.
func keyOf(config catalog.MCPServer, dir string, env []string) string {
	config.Origin = catalog.Origin{}
	if config.Command == "" && config.HeadersHelper == "" {
		dir, env = "", nil
	}
	key, _ := json.Marshal([]any{config, dir, env}) // strings cannot fail
	return string(key)
}

// Close ends every server, held or not, and returns once their processes are gone.
func (p *Pool) Close() {
	p.mu.Lock()
	servers := p.servers
	p.servers, p.closed = nil, true
	p.mu.Unlock()
	for _, s := range servers {
		go p.shutDown(s)
	}
	p.live.Wait()
}

func (p *Pool) shutDown(s *server) {
	s.close()
	p.live.Done()
}

// Release ends the servers that no other lease holds, and returns once their processes are gone.
// A nil lease has no servers.
func (l *Lease) Release() {
	if l == nil {
		return
	}
	l.release.Do(func() {
		var ending sync.WaitGroup
		l.pool.mu.Lock()
		for _, s := range l.servers {
			if s.holders--; s.holders == 0 && !l.pool.closed {
				delete(l.pool.servers, s.key)
				ending.Go(func() { l.pool.shutDown(s) })
			}
		}
		l.pool.mu.Unlock()
		ending.Wait()
	})
}

func (l *Lease) all() []*server {
	if l == nil {
		return nil
	}
	return l.servers
}

// A Status is what is known of one server.
type Status struct {
	Name string
	// Ready is closed once the first attempt to connect has ended, either way.
	Ready <-chan struct{}
	// Pending means that Ready is still open. Err says why the last attempt failed.
	Pending bool
	Err     error
	// Tools are sorted by name. Those of a server that has died stay listed: a call restarts it.
	Tools []Tool
	// Instructions are what the server says about its use.
	Instructions string
}

// Servers returns the present state of each server, without waiting.
func (l *Lease) Servers() (servers []Status) {
	for _, s := range l.all() {
		status := Status{Name: s.config.Name, Ready: s.first.ready, Pending: !s.first.settled()}
		// A server that was ended on purpose has not failed.
		if c := s.attempt(); c.settled() && s.ctx.Err() == nil {
			status.Err = c.err
		}
		offer := s.offer()
		status.Tools, status.Instructions = offer.tools, offer.instructions
		servers = append(servers, status)
	}
	return servers
}

// Call calls a tool by its Name, waiting for its server if that is still connecting.
// A call that may have had its effect is never repeated.
func (l *Lease) Call(ctx context.Context, name string, input json.RawMessage) tool.Result {
	err := fmt.Errorf("no connected MCP server has the tool %s", name)
	for _, s := range l.all() {
		if !strings.HasPrefix(name, Prefix(s.config.Name)) {
			continue
		}
		var result tool.Result
		if result, err = s.call(ctx, name, input); err == nil {
			return result
		} else if !errors.Is(err, errNoTool) {
			break
		}
	}
	return tool.Result{Text: clip(err.Error(), maxError), IsError: true}
}
