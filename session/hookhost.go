package session

import (
	"cmp"
	"context"
	"errors"
	"os"
	"path/filepath"
	"slices"
	"sync/atomic"
	"time"

	"github.com/brood/brood/catalog"
	"github.com/brood/brood/session/hook"
	"github.com/brood/brood/session/prompt"
	"github.com/brood/brood/session/transcript"
)

// hookHost is a conversation's state for H1.
type hookHost struct {
	runner      hook.Runner
	transcripts hook.Transcripts
	// invoked are the hooks of the skills that the root has loaded.
	invoked atomic.Pointer[[]catalog.Hook]

	// The conversation's lock guards the rest.
	// begun means that SessionEnd is owed. started is closed when SessionStart hooks have ended.
	begun   bool
	started chan struct{}
	// startedFrom are the files whose SessionStart hooks have been run.
	startedFrom []string
	// env is what SessionStart hooks exported for commands.
	env []string
	// held are notes for the next request of a session, by its id.
	held map[string][]string
}

// transcriptDir is where a conversation's transcripts are written out for its hooks.
func (e *Engine) transcriptDir(conversation string) string {
	return filepath.Join(e.options.Home, "transcripts", conversation)
}

// raise runs hooks for a session, and shows the person their notices. The caller does not hold the lock.
func (c *Conversation) raise(ctx context.Context, cat *catalog.Catalog, s *session, list []catalog.Hook, e hook.Event) hook.Outcome {
	c.mu.Lock()
	agentType := cmp.Or(s.agentType(), catalog.GeneralPurpose)
	c.mu.Unlock()
	due, notices := c.hooks.runner.Due(list, agentType, &e)
	var out hook.Outcome
	if len(due) > 0 {
		defer c.showHooks(s, due)()
		out = c.hooks.runner.Run(ctx, due, c.hookSession(cat, s), e, func(late hook.Outcome) { c.hold(s, e.Name, late) })
	}
	c.mu.Lock()
	defer c.mu.Unlock()
	for _, text := range append(notices, out.Notices...) {
		c.notify(s, false, text)
	}
	return out
}

// showHooks puts a hook's statusMessage on the session's card, until the function that it returns is called.
func (c *Conversation) showHooks(s *session, due []*catalog.Hook) (done func()) {
	i := slices.IndexFunc(due, func(h *catalog.Hook) bool { return h.StatusMessage != "" && !h.Async })
	c.mu.Lock()
	r, before := s.run, s.activity
	c.mu.Unlock()
	if i < 0 || r == nil {
		return func() {}
	}
	r.progress(func() { s.activity = prompt.Line(due[i].StatusMessage, maxTitle) })
	return func() { r.progress(func() { s.activity = before }) }
}

// agentType is the name that hooks know a session's agent by, or empty for Brood's own.
func (s *session) agentType() string {
	if s.Agent == catalog.Claude {
		return ""
	}
	return s.Agent
}

func (c *Conversation) hookSession(cat *catalog.Catalog, s *session) hook.Session {
	at := hook.Session{ID: c.id, ProjectDir: cat.Root, Env: c.environ(cat), TranscriptPath: c.writeOut(s, true)}
	if !s.isRoot() {
		at.AgentID, at.AgentTranscriptPath = s.id, c.writeOut(s, false)
	}
	c.mu.Lock()
	defer c.mu.Unlock()
	at.Cwd, at.Model, at.Mode = s.workDir(), c.modelOf(s), string(s.Ceiling.narrow(c.settings.Mode, cat.Agent(s.Agent)))
	at.AgentType = s.agentType()
	if s.Worktree != nil {
		at.ProjectDir = s.Worktree.Root
	}
	return at
}

// writeOut brings the file of a session's transcript, or of the root's, up to date, and returns its path.
func (c *Conversation) writeOut(s *session, root bool) string {
	c.mu.Lock()
	if root {
		s = c.root()
	}
	c.mu.Unlock()
	path, err := c.hooks.transcripts.Update(c.engine.transcriptDir(c.id), s.id, func(from int) ([]*transcript.Entry, error) {
		c.mu.Lock()
		read := c.reader(s, span{min(from, s.Entries), s.Entries})
		c.mu.Unlock()
		return read()
	})
	if err != nil {
		c.warn("Hooks get an incomplete transcript: " + err.Error())
	}
	return path
}

// hold takes what hooks said outside any step, and keeps it for the session's next request.
func (c *Conversation) hold(s *session, event string, out hook.Outcome) {
	c.mu.Lock()
	defer c.mu.Unlock()
	for _, text := range out.Notices {
		c.notify(s, false, text)
	}
	if out.Context == "" {
		return
	}
	if c.hooks.held == nil {
		c.hooks.held = map[string][]string{}
	}
	c.hooks.held[s.id] = append(c.hooks.held[s.id], hookNote(event, out.Context))
}

// hooksOf returns the hooks of a session that may have no run. The caller holds the lock.
func (c *Conversation) hooksOf(cat *catalog.Catalog, s *session) []catalog.Hook {
	name := s.Agent
	if s.isRoot() {
		name = c.settings.Agent
	}
	filed := filedHooks(cat, s, cat.Agent(name))
	return append(slices.Clip(filed), loadHooks(&c.hooks.invoked)...)
}

// sessionStartHooks starts SessionStart hooks in the background, each file's the first time that it has any:
// a folder may come to be trusted later. It returns a channel that is closed when all have ended, or nil.
func (c *Conversation) sessionStartHooks(cat *catalog.Catalog) <-chan struct{} {
	c.mu.Lock()
	defer c.mu.Unlock()
	h, root := &c.hooks, c.root()
	h.begun = true
	var list []catalog.Hook
	ran := h.startedFrom
	for _, one := range c.hooksOf(cat, root) {
		if one.Event == hook.SessionStart && !slices.Contains(ran, one.Origin.Path) {
			list, h.startedFrom = append(list, one), append(h.startedFrom, one.Origin.Path)
		}
	}
	if list == nil {
		return h.started
	}
	e := hook.Event{Name: hook.SessionStart, Cause: "startup"}
	if root.Usage.Output > 0 {
		e.Cause = "resume"
	}
	earlier, ended := h.started, make(chan struct{})
	h.started = ended
	go func() {
		defer close(ended)
		if earlier != nil {
			<-earlier
		}
		out := c.raise(context.Background(), cat, root, list, e)
		if out.Halt != "" {
			c.warn(out.Halt)
		}
		c.hold(root, e.Name, hook.Outcome{Context: out.Context})
		c.mu.Lock()
		defer c.mu.Unlock()
		h.env = append(h.env, out.Env...)
	}()
	return h.started
}

// startPatience is how long a message's hooks wait for SessionStart's. Nothing can stop that wait.
const startPatience = 30 * time.Second

// promptHooks runs UserPromptSubmit, without the lock, and returns context to add to the message.
func (c *Conversation) promptHooks(cat *catalog.Catalog, s *session, typed string) ([]string, error) {
	c.mu.Lock()
	list := c.hooksOf(cat, s)
	at := s
	if s.run == nil && s.Worktree != nil {
		// A resting child's worktree may be gone.
		at = c.root()
	}
	c.mu.Unlock()
	if !hook.Has(list, hook.UserPromptSubmit) {
		return nil, nil
	}
	if started := c.sessionStartHooks(cat); started != nil {
		select {
		case <-started:
		case <-time.After(startPatience):
		}
	}
	out := c.raise(context.Background(), cat, at, list, hook.Event{Name: hook.UserPromptSubmit, Prompt: c.models.Load().Redact(typed)})
	switch {
	case out.Blocked || out.Halt != "":
		return nil, errors.New("a UserPromptSubmit hook blocked the message: " + c.models.Load().Redact(cmp.Or(out.Halt, out.Reason)))
	case out.Context != "":
		return []string{hookNote(hook.UserPromptSubmit, out.Context)}, nil
	}
	return nil, nil
}

// sessionEndHooks runs SessionEnd, and then ends all that the conversation's hooks have left running.
func (c *Conversation) sessionEndHooks() {
	c.mu.Lock()
	begun, started, root := c.hooks.begun, c.hooks.started, c.root()
	c.mu.Unlock()
	if begun {
		cat := c.Catalog().Latest()
		c.mu.Lock()
		list := c.hooksOf(cat, root)
		c.mu.Unlock()
		c.raise(c.engine.shared.lastCall, cat, root, list, hook.Event{Name: hook.SessionEnd, Cause: "other"})
	}
	c.hooks.runner.Close()
	if started != nil {
		<-started
	}
	c.hooks.transcripts.Close()
	if c.lock != nil {
		// An owner that was killed has left its copies too.
		_ = os.RemoveAll(c.engine.transcriptDir(c.id)) // the next owner tries again
	}
}
