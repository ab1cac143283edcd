package session

import (
	"context"
	"errors"
	"slices"
	"sync/atomic"

	"github.com/brood/brood/catalog"
	"github.com/brood/brood/session/hook"
	"github.com/brood/brood/session/transcript"
)

// hooks is a run's state for H1.
type hooks struct {
	// filed are the hooks of the settings and of the session's own agent file or forked skill.
	filed []catalog.Hook
	// invoked are those of the skills that a child has loaded in this run.
	invoked atomic.Pointer[[]catalog.Hook]
	// halt is set once a hook has answered "continue": false.
	halt atomic.Pointer[string]
	// continued counts how often Stop hooks have kept the run going.
	continued int
}

// filedHooks returns the hooks that files give a session. A fork has no agent file's (F1).
func filedHooks(cat *catalog.Catalog, s *session, agent *catalog.Agent) []catalog.Hook {
	var own []catalog.Hook
	if agent != nil && s.Fork == nil {
		own = agent.Hooks
	}
	if skill := cat.Skill(s.Skill); skill != nil {
		own = slices.Concat(own, skill.Hooks)
	}
	if len(own) == 0 {
		return cat.Hooks
	}
	return slices.Concat(cat.Hooks, hooksAs(s, own))
}

// hooksAs turns Stop into SubagentStop for a child.
func hooksAs(s *session, own []catalog.Hook) []catalog.Hook {
	if s.isRoot() {
		return own
	}
	return (&catalog.Agent{Hooks: own}).ChildHooks()
}

// adoptHooks puts a skill's hooks into effect: the root's for as long as the
// conversation is open, and a child's for its run. A forked skill's are its child's.
func (r *run) adoptHooks(skill *catalog.Skill) {
	if len(skill.Hooks) == 0 || skill.Fork && r.command != nil && r.steps == 0 {
		return
	}
	list := &r.hooks.invoked
	if r.s.isRoot() {
		list = &r.c.hooks.invoked
	}
	known := slices.DeleteFunc(slices.Clone(loadHooks(list)), func(h catalog.Hook) bool { return h.Origin.Path == skill.Origin.Path })
	known = append(known, hooksAs(r.s, skill.Hooks)...)
	list.Store(&known)
}

func loadHooks(list *atomic.Pointer[[]catalog.Hook]) []catalog.Hook {
	if known := list.Load(); known != nil {
		return *known
	}
	return nil
}

// hooksFor returns the run's hooks, or nil if none is for the event. That case allocates nothing.
func (r *run) hooksFor(event string) []catalog.Hook {
	filed, invoked, inherited := r.hooks.filed, loadHooks(&r.hooks.invoked), loadHooks(&r.c.hooks.invoked)
	if !hook.Has(filed, event) && !hook.Has(invoked, event) && !hook.Has(inherited, event) {
		return nil
	}
	return slices.Concat(filed, inherited, invoked)
}

// raise runs an event's hooks, in the session's worktree once that is filled (W5).
// Their context reaches the model with its next request.
func (r *run) raise(ctx context.Context, e hook.Event) hook.Outcome {
	list := r.hooksFor(e.Name)
	if list == nil {
		return hook.Outcome{}
	}
	if err := r.awaitWorktree(ctx); err != nil {
		r.hooks.halt.Store(new(err.Error()))
		return hook.Outcome{}
	}
	out := r.c.raise(ctx, r.catalog, r.s, list, e)
	if out.Context != "" {
		r.remark(hookNote(e.Name, out.Context))
	}
	if out.Halt != "" {
		r.hooks.halt.Store(new("a " + e.Name + " hook ended the turn: " + out.Halt))
	}
	return out
}

func hookNote(event, text string) string { return "A " + event + " hook says:\n" + text }

// halted says why the run may take no further step or call.
func (r *run) halted() error {
	if why := r.hooks.halt.Load(); why != nil {
		return errors.New(*why)
	}
	return nil
}

// startHooks waits for SessionStart, and in a child runs SubagentStart.
func (r *run) startHooks(ctx context.Context) error {
	c := r.c
	r.hooks.filed = filedHooks(r.catalog, r.s, r.agent)
	if started := c.sessionStartHooks(r.catalog); started != nil {
		select {
		case <-started:
		case <-ctx.Done():
			return context.Cause(ctx)
		}
	}
	c.mu.Lock()
	r.workspace.Env = append(r.workspace.Env, c.hooks.env...)
	c.mu.Unlock()
	if !r.s.isRoot() {
		r.raise(ctx, hook.Event{Name: hook.SubagentStart})
	}
	return r.halted()
}

// stopHooks reports whether a hook makes the run go on.
func (r *run) stopHooks(ctx context.Context, reply *transcript.Entry) (bool, error) {
	event := hook.SubagentStop
	if r.s.isRoot() {
		event = hook.Stop
	}
	if r.hooksFor(event) == nil {
		return false, nil
	}
	out := r.raise(ctx, hook.Event{Name: event, LastMessage: reply.Text(), Continued: r.hooks.continued > 0, Background: r.backgroundTasks()})
	switch {
	case out.Halt != "":
		r.c.warn(out.Halt)
		return false, nil
	case !out.Blocked:
		return false, nil
	case r.hooks.continued == hook.MaxContinuations:
		r.c.warn("A " + event + " hook objected yet again, and was overruled: " + out.Reason)
		return false, nil
	}
	r.hooks.continued++
	return true, r.tell(hookNote(event, out.Reason))
}

func (r *run) backgroundTasks() (tasks []hook.Task) {
	r.c.mu.Lock()
	defer r.c.mu.Unlock()
	for _, j := range r.s.jobs {
		if !j.ended {
			tasks = append(tasks, hook.Task{ID: j.ID, Type: "shell", Status: "running", Description: j.label()})
		}
	}
	for _, below := range r.c.subtree(r.s)[1:] {
		if below.rules.State.Active() {
			tasks = append(tasks, hook.Task{ID: below.id, Type: "subagent", Status: "running", Description: below.rules.Title})
		}
	}
	return tasks
}

// preCompactHooks reports whether to compact. A session that still fits its window goes on without.
func (r *run) preCompactHooks(ctx context.Context, why trigger, focus string) (bool, error) {
	cause := "auto"
	if why == manual {
		cause = "manual"
	}
	out := r.raise(ctx, hook.Event{Name: hook.PreCompact, Cause: cause, Instructions: focus})
	if err := r.halted(); err != nil || !out.Blocked {
		return err == nil, err
	}
	objection := "a PreCompact hook blocked the compaction: " + out.Reason
	if why == automatic {
		r.c.warn(objection)
		return false, nil
	}
	return false, errors.New(objection)
}

// compactedHooks lets SessionStart hooks give the root again what the summary may have lost.
func (r *run) compactedHooks(ctx context.Context) error {
	list := r.hooksFor(hook.SessionStart)
	if list == nil || !r.s.isRoot() {
		return nil
	}
	if out := r.c.raise(ctx, r.catalog, r.s, list, hook.Event{Name: hook.SessionStart, Cause: "compact"}); out.Context != "" {
		return r.tell(hookNote(hook.SessionStart, out.Context))
	}
	return nil
}
