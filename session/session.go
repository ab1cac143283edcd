package session

import (
	"fmt"
	"slices"
	"strings"

	"github.com/brood/brood/session/delegate"
	"github.com/brood/brood/session/prompt"
	"github.com/brood/brood/session/tool"
	"github.com/brood/brood/session/transcript"
)

// A session is one agent's transcript and settings. The conversation's lock guards it.
type session struct {
	record
	id    string
	rules *delegate.Session

	// recent is the end of the transcript, including all that is not committed
	// yet. A resting child keeps none.
	recent []*transcript.Entry
	// inherited is a fork's history, shared with its parent where that has it loaded.
	inherited []*transcript.Entry
	// files is what the session's workspace knew when its last run ended (X1).
	files tool.State
	// skillDirs are the folders of the skills that it has used, which it reads unasked in later runs too.
	skillDirs []string
	// workspace is a child's for one run, and the root's for good, since its jobs outlive its turns.
	workspace *tool.Workspace
	jobs      []*job
	run       *run
	// cutOff is the usage of a response that ended because the conversation was closing.
	cutOff transcript.Usage

	revision uint64
	activity string
	place    int
	// parentDirty means that the worktree lacks changes that its parent had not committed (W1).
	parentDirty bool
}

func (s *session) number() delegate.ID { return s.rules.ID }
func (s *session) isRoot() bool        { return s.rules.ID == delegate.Root }

// label names a child to its parent's model.
func (s *session) label() string {
	name := ""
	if s.rules.Name != "" {
		name = ", name: " + s.rules.Name
	}
	return fmt.Sprintf("%s %q (id: %s%s)", s.number().Handle(), prompt.Line(s.rules.Title, maxTitle), s.id, name)
}

// workDir is where the session's tools work.
func (s *session) workDir() string {
	if s.Worktree != nil {
		return s.Worktree.Cwd
	}
	return s.Cwd
}

// sessionID derives a child's id, so ids follow call order and never change (S8).
func (c *Conversation) sessionID(n delegate.ID) string {
	if n == delegate.Root {
		return c.id
	}
	return fmt.Sprintf("a%s-%d", strings.ReplaceAll(c.id, "-", "")[:10], n)
}

func (c *Conversation) root() *session             { return c.sessions[delegate.Root] }
func (c *Conversation) parent(s *session) *session { return c.sessions[s.rules.Parent] }

// session finds a session by its id.
func (c *Conversation) session(id string) (*session, error) {
	var n int
	if id != c.id {
		_, _ = fmt.Sscan(id[strings.LastIndexByte(id, '-')+1:], &n)
	}
	if n < 0 || n >= len(c.sessions) || c.sessions[n].id != id {
		return nil, fmt.Errorf("session %q of conversation %s: %w", prompt.Line(id, maxTitle), c.id, ErrNotFound)
	}
	return c.sessions[n], nil
}

// entries returns a span of a transcript, from memory as far as it is there. The caller holds the lock.
func (c *Conversation) entries(s *session, sp span) ([]*transcript.Entry, error) {
	return c.reader(s, sp)()
}

// reader is entries in two halves, so that the store is read without the lock.
func (c *Conversation) reader(s *session, sp span) func() ([]*transcript.Entry, error) {
	first := s.Entries - len(s.recent)
	held := slices.Clip(s.recent[max(sp.From-first, 0):max(sp.To-first, 0)])
	key, number := c.key, int(s.number())
	return func() ([]*transcript.Entry, error) {
		if sp.From >= first || sp.From == sp.To {
			return held, nil
		}
		stored, err := c.store.Entries(key, number, sp.From, min(sp.To, first))
		return append(stored, held...), err
	}
}

// history returns what the session's model is sent, loading it on first use. The caller holds the lock.
func (c *Conversation) history(s *session) (history []*transcript.Entry, err error) {
	if history, err = c.entries(s, span{s.Window, s.Entries}); err != nil {
		return nil, err
	}
	if len(history) > len(s.recent) {
		s.recent = history
	}
	if s.Fork == nil || s.Window > 0 {
		return history, nil
	}
	if s.inherited == nil {
		for _, sibling := range c.parent(s).rules.Children() {
			// Forks of one step share one copy, also of a history that their parent has let go of.
			if other := c.sessions[sibling.ID]; other.inherited != nil && other.Fork.span == s.Fork.span {
				s.inherited = other.inherited
			}
		}
	}
	if s.inherited == nil {
		if s.inherited, err = c.entries(c.parent(s), s.Fork.span); err != nil {
			return nil, err
		}
	}
	return slices.Concat(s.inherited, history), nil
}

// lastReply returns the index of the last Reply, or -1.
func lastReply(entries []*transcript.Entry) int {
	for i, e := range slices.Backward(entries) {
		if e.Kind == transcript.Reply {
			return i
		}
	}
	return -1
}

// These err on the side of too many tokens, as code is dense.
const (
	bytesPerToken = 3.5
	imageTokens   = 1600
)

// tokens estimates blocks that no provider has counted yet.
func tokens(blocks []transcript.Block) (n int) {
	const perBlock = 8
	for _, b := range blocks {
		n += perBlock + int(float64(len(b.Text)+len(b.Input))/bytesPerToken)
		if b.Type == transcript.Image {
			n += imageTokens
		}
	}
	return n
}
