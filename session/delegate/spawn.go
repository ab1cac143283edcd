package delegate

import (
	"errors"
	"fmt"
	"slices"
	"strconv"
	"strings"
	"time"
	"unicode"
)

// Main is how a child names the session that started it (T3).
const Main = "main"

// Manner is how the caller treats a new child.
type Manner int

const (
	Background Manner = iota // B1
	Waiting                  // B2
	// Skill runs the person's forked skill: no lane, no budget, and a wait that
	// only the child's end ends (H5).
	Skill
)

// A Spawn asks for a new child.
type Spawn struct {
	Parent      ID
	Call        string
	Name, Title string
	Manner      Manner
}

// ErrStopping refuses new work from a run that has been stopped.
var ErrStopping = errors.New("this run has been stopped")

// Spawn creates a child, and returns it with the message id of its task. A
// Return effect, now or later, gives the call its result.
func (t *Tree) Spawn(now time.Time, r Spawn) (*Session, int, error) {
	parent := t.Sessions[r.Parent]
	if err := t.maySpawn(parent, r); err != nil {
		return nil, 0, err
	}
	s := &Session{
		ID: ID(len(t.Sessions)), Parent: parent.ID, Depth: parent.Depth + 1,
		Name: r.Name, Title: r.Title, Path: childPath(parent, r), State: Stopped,
	}
	t.Sessions = append(t.Sessions, s)
	parent.children = append(parent.children, s)
	task := t.post(s, Message{Kind: Task, From: parent.ID, At: now, Owed: true})

	w := wait{call: r.Call, child: s.ID, manner: r.Manner}
	switch r.Manner {
	case Background:
		t.Counters.Created++
		w.until = now.Add(EarlyWindow)
	case Waiting:
		t.Counters.Created++
		w.until = now.Add(t.Limits.Wait)
	case Skill:
		t.start(s, false)
	}
	parent.waits = append(parent.waits, w)
	t.settle(now)
	return s, task, nil
}

// MayDelegate reports whether a session at this depth is above the limit (L3).
func (l Limits) MayDelegate(depth int) bool { return depth < min(l.Depth, MaxDepth) }

func (t *Tree) maySpawn(parent *Session, r Spawn) error {
	switch {
	case parent.State != Running:
		return ErrStopping
	case r.Manner == Skill:
		return nil
	case !t.Limits.MayDelegate(parent.Depth):
		return errors.New("this session is at the depth limit and cannot start agents; do the work yourself")
	case t.Counters.Created >= t.Limits.Creations:
		return fmt.Errorf("%d agents have been started since the person last wrote, which is the limit; "+
			"reuse one with SendMessage, do the work yourself, or ask the person", t.Counters.Created)
	case strings.EqualFold(r.Name, Main):
		return errors.New(`the name "main" is reserved for the session that starts an agent; choose another`)
	}
	return nil
}

// childPath numbers the path on a collision (T2).
func childPath(parent *Session, r Spawn) string {
	label := r.Name
	if label == "" {
		label = r.Title
	}
	words := strings.FieldsFunc(strings.ToLower(label), func(c rune) bool { return !unicode.IsLetter(c) && !unicode.IsDigit(c) })
	if len(words) == 0 {
		words = []string{"task"}
	}
	base := parent.Path + "/" + strings.Join(words, "_")
	taken := map[string]bool{}
	for _, sibling := range parent.children {
		if strings.HasPrefix(sibling.Path, base) {
			taken[sibling.Path] = true
		}
	}
	path := base
	for n := 2; taken[path]; n++ {
		path = base + "_" + strconv.Itoa(n)
	}
	return path
}

// Handle is the short form of a child's id: "sub-N".
func (id ID) Handle() string { return "sub-" + strconv.Itoa(int(id)) }

// Find returns the children of parent that ref names, by the first of T2's
// forms that names any. fullID gives a child's id as the caller shows it.
func (t *Tree) Find(parent ID, ref string, fullID func(ID) string) []*Session {
	ref = strings.TrimSpace(ref)
	if ref == "" {
		return nil
	}
	for _, form := range []func(*Session) string{
		func(s *Session) string { return fullID(s.ID) },
		func(s *Session) string { return s.ID.Handle() },
		func(s *Session) string { return s.Path },
		func(s *Session) string { return s.Name },
		func(s *Session) string { return s.Title },
	} {
		found := slices.DeleteFunc(slices.Clone(t.Sessions[parent].children), func(s *Session) bool { return !strings.EqualFold(form(s), ref) })
		if len(found) > 0 {
			return found
		}
	}
	return nil
}
