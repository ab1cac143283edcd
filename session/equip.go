package session

import (
	"context"
	"crypto/sha256"
	"encoding/hex"
	"fmt"
	"slices"
	"strings"
	"sync"

	"github.com/brood/brood/catalog"
	"github.com/brood/brood/session/delegate"
	"github.com/brood/brood/session/provider"
	"github.com/brood/brood/session/tool"
)

// A kit is what a run works with.
type kit struct {
	// catalog is as it was when the run began.
	catalog *catalog.Catalog
	// agent is the session's definition; general-purpose if it has none, and only a name if its file has gone.
	agent     *catalog.Agent
	models    *provider.Client
	workspace *tool.Workspace
	prefix    *provider.Prefix
	ceiling   ceiling

	tenancy  tenancy
	policies policies
	hooks    hooks
	servers  servers
}

// equip gathers the run's kit, and on a session's first run fixes its prefix and ceiling.
func (r *run) equip(ctx context.Context) error {
	c, s := r.c, r.s
	if s.isRoot() {
		r.catalog = c.Catalog().Current()
	} else {
		// Whatever woke the child has just looked.
		r.catalog = c.Catalog().Latest()
	}
	if err := c.usable(r.catalog); err != nil {
		return err
	}
	r.models = c.connect(r.catalog)

	c.mu.Lock()
	if s.isRoot() && s.Prefix == "" {
		s.Agent = c.settings.Agent
	}
	name, hash, wanted := s.Agent, s.Prefix, c.modelOf(s)
	r.prefix, r.ceiling = c.prefixes[hash], s.Ceiling
	c.mu.Unlock()

	model, err := r.models.Resolve(wanted)
	if err != nil {
		return err
	}
	if r.agent = r.catalog.Agent(name); r.agent == nil {
		if hash == "" {
			return noSuchAgent(name)
		}
		// The stored prefix and ceiling stand, and the person's rules for this name still hold.
		r.agent = &catalog.Agent{Name: name}
	}
	if err := r.enterWorktree(ctx); err != nil {
		return err
	}
	r.openWorkspace()
	if err := r.connectOwnServers(ctx); err != nil {
		return err
	}

	var fixed map[string]string
	if hash == "" {
		if fixed, err = r.design(ctx); err != nil {
			return err
		}
	} else if r.prefix == nil {
		r.prefix = new(provider.Prefix)
		if err := c.store.Prefix(c.key, hash, r.prefix); err != nil {
			return err
		}
	}
	if err := r.fix(hash, fixed, model.Ref(), model.Window); err != nil {
		return err
	}
	return r.startHooks(ctx)
}

// fix stores a new prefix and ceiling before the first step (C1, S6). Sessions
// with equal prefixes share one, and so encode it once.
func (r *run) fix(hash string, fixed map[string]string, model string, window int) error {
	isNew := hash == ""
	if isNew {
		hash = prefixHash(r.prefix)
	}
	return r.edit(func(ch *change) error {
		s := r.s
		if known := ch.prefixes[hash]; known != nil {
			r.prefix = known
		} else if ch.prefixes[hash] = r.prefix; isNew {
			ch.batch.PutPrefix(hash, r.prefix)
		}
		if isNew {
			s.Prefix, s.Ceiling, s.Fixed = hash, r.ceiling, fixed
			s.Context += prefixTokens(r.prefix)
			ch.touch(s)
		}
		if s.isRoot() && !strings.Contains(ch.settings.Model, "/") {
			ch.settings.Model = model
		}
		s.Budget = ch.budget(s, window)
		return nil
	})
}

func prefixHash(p *provider.Prefix) string {
	h := sha256.New()
	for _, t := range p.Tools {
		fmt.Fprintf(h, "%s\x00%s\x00%s\x00", t.Name, t.Description, t.Schema)
	}
	fmt.Fprintf(h, "%d\x00%s", p.Shared, strings.Join(p.System, "\x00"))
	return hex.EncodeToString(h.Sum(nil)[:16])
}

// openWorkspace gives the run its view of the machine.
func (r *run) openWorkspace() {
	env := r.c.environ(r.catalog)
	r.c.mu.Lock()
	defer r.c.mu.Unlock()
	s := r.s
	if s.workspace == nil {
		s.workspace = &tool.Workspace{Root: s.workDir()}
		s.workspace.Restore(s.files)
	}
	// No call is running, and a job that is has its environment already.
	r.workspace = s.workspace
	r.workspace.Env, r.workspace.Dirs = env, slices.Clone(r.catalog.Settings.Permissions.AdditionalDirectories)
	r.workspace.Denied = r.unreadable
}

// unequip ends what the run started, and returns what it left in its worktree.
// The root's jobs outlive its turn, unless the turn was stopped (B8, T6).
func (r *run) unequip(ctx context.Context) (left string, err error) {
	c, s := r.c, r.s
	defer c.engine.catch(&err)
	c.mu.Lock()
	outlive := s.isRoot() && s.run == r && s.rules.State != delegate.Stopping
	jobs := slices.Clone(s.jobs)
	for _, j := range jobs {
		j.byOwner = j.byOwner || !outlive
	}
	c.mu.Unlock()

	if r.workspace != nil && !outlive {
		var stopping sync.WaitGroup
		for _, j := range jobs {
			stopping.Go(j.stop)
		}
		r.workspace.EndProcesses()
		stopping.Wait()
	}
	r.releaseOwnServers()
	if r.workspace != nil && !s.isRoot() {
		c.mu.Lock()
		s.files, s.workspace, s.jobs = r.workspace.State(), nil, nil
		c.mu.Unlock()
	}
	return r.leaveWorktree(context.WithoutCancel(ctx))
}
