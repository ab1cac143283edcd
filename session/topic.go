package session

import (
	"crypto/sha256"
	"encoding/hex"
	"fmt"
	"runtime"
	"strings"
	"time"

	"github.com/brood/brood/session/permission"
	"github.com/brood/brood/session/prompt"
	"github.com/brood/brood/session/transcript"
)

// A topic is something that a model must know and that can change. Since a
// request only grows, a change is told in a note and never edited in (C1).
type topic struct {
	name string
	// text is what holds now, and gone is said when it has become empty.
	text, gone string
	// preface goes before a text that replaces an earlier one.
	preface string
}

func digest(text string) string {
	if text == "" {
		return ""
	}
	sum := sha256.Sum256([]byte(text))
	return hex.EncodeToString(sum[:8])
}

// topics returns what may have changed since the last step. Those that come
// from files are looked at once a run, and again after a compaction.
func (r *run) topics() []topic {
	mode := topic{name: "mode", gone: "Plan mode is off."}
	if r.mode() == permission.Plan {
		mode.text = prompt.PlanMode
		if _, ok := r.ceiling.Tools["ExitPlanMode"]; ok {
			mode.text += prompt.PlanExit
		}
	}
	topics := append([]topic{mode}, r.outsideTopics()...)
	if r.steps > 0 && !r.compacted {
		return topics
	}
	topics = append(topics,
		topic{name: "place", text: fmt.Sprintf("Working directory: %s (%s).", r.workspace.Root, runtime.GOOS) + r.worktreeNote()},
		topic{name: "date", text: "Today is " + time.Now().Format(time.DateOnly) + "."},
	)
	return append(topics, r.catalogTopics()...)
}

// update appends one note with every topic that the session knows otherwise.
func (ch *change) update(s *session, topics []topic) {
	var news []string
	for _, t := range topics {
		known, told := s.Told[t.name]
		if !told {
			known = s.Fixed[t.name]
		}
		hash := digest(t.text)
		switch {
		case hash == known:
			continue
		case t.text == "":
			news = append(news, t.gone)
		case known != "":
			news = append(news, t.preface+t.text)
		default:
			news = append(news, t.text)
		}
		s.tell(t.name, hash)
	}
	if news != nil {
		ch.append(s, topical(strings.Join(news, "\n")))
	}
}

// topical is a note of how things stand, which is told afresh after a compaction.
func topical(text string) *transcript.Entry {
	e := note(text)
	e.Topical = true
	return e
}

func (s *session) tell(topic, hash string) {
	if s.Told == nil {
		s.Told = map[string]string{}
	}
	s.Told[topic] = hash
}
