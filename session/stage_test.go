package session_test

import (
	"fmt"
	"net/http"
	"os"
	"path/filepath"
	"regexp"
	"slices"
	"strings"
	"sync"
	"testing"
	"time"

	"github.com/brood/brood/session"
	"github.com/brood/brood/session/provider/scripted"
	"github.com/brood/brood/session/store"
	"github.com/brood/brood/session/transcript"
)

// A stage is a world in which the test plays every model, one step at a time.
// A session goes by the name in its first message: "You are ada." The root is main.
//
// A request waits until the test answers it, so a scenario fixes the order of
// events, and one that nobody expected keeps the conversation from going quiet.
type stage struct {
	*world
	mu    sync.Mutex
	steps map[string]chan *step
}

// A step is one request, waiting for the model's answer.
type step struct {
	*scripted.Request
	// news is all that has been added since the model's last reply.
	news   string
	answer chan scripted.Reply
}

func (p *step) say(text string)            { p.answer <- scripted.Say(text) }
func (p *step) use(calls ...scripted.Call) { p.answer <- scripted.Use(calls...) }

// sayAndUse writes text and goes on working.
func (p *step) sayAndUse(text string, calls ...scripted.Call) {
	reply := scripted.Use(calls...)
	reply.Text = text
	p.answer <- reply
}

// refuse fails the request for good, and overload in a way that is tried again.
func (p *step) refuse(why string) { p.fail(http.StatusBadRequest, why) }
func (p *step) overload()         { p.fail(529, "Overloaded") }

func (p *step) fail(status int, why string) {
	p.answer <- scripted.Reply{Fault: &scripted.Fault{Status: status, Message: why}}
}

// history is all of the request's messages, as text.
func (p *step) history() string { return fmt.Sprint(p.Messages) }

// toolText is a tool's description and schema, or empty if it is not offered.
func (p *step) toolText(name string) string {
	for _, tool := range p.Tools {
		if tool.Name == name {
			return tool.Description + tool.Schema
		}
	}
	return ""
}

// warmUp in a task has the stage play the child's first step, so that a
// background call returns at once and the test meets a child that is at work.
const warmUp = " Look around first."

var introduction = regexp.MustCompile(`You are (\w+)\.`)

func newStage(t testing.TB) *stage {
	s := &stage{steps: map[string]chan *step{}}
	s.world = newWorld(t, func(r *scripted.Request) scripted.Reply {
		p := &step{Request: r, answer: make(chan scripted.Reply, 1)}
		first := r.FirstUserText()
		if _, directive, forked := strings.Cut(p.history(), "You are now a fork"); forked {
			first = directive
		}
		if r.Step() == 0 && strings.Contains(first, warmUp) {
			return scripted.Use(look())
		}
		for _, result := range r.LastResults() {
			p.news += result.Text + "\n"
		}
		p.news += r.LastUserText()
		s.queue(introduction.FindStringSubmatch(first)[1]) <- p
		select {
		case reply := <-p.answer:
			return reply
		case <-r.Context.Done():
			return scripted.Say("Nobody is listening.")
		}
	})
	s.settings.Mode = "bypassPermissions"
	return s
}

func (s *stage) queue(name string) chan *step {
	s.mu.Lock()
	defer s.mu.Unlock()
	if s.steps[name] == nil {
		s.steps[name] = make(chan *step, 100)
	}
	return s.steps[name]
}

// limit sets limits, given as the members of a JSON object.
func (s *stage) limit(members string) *stage {
	s.configure(`{"limits": {` + members + `}}`)
	return s
}

// open starts the conversation, and returns the root's first step.
func (s *stage) open() *step {
	s.t.Helper()
	s.begin().send(s.ID(), "You are main.")
	return s.next("main")
}

// launch opens the conversation with a step that starts background children, and returns the step after.
func (s *stage) launch(names ...string) *step {
	s.t.Helper()
	var calls []scripted.Call
	for _, name := range names {
		calls = append(calls, agent(name))
	}
	s.open().use(calls...)
	return s.next("main")
}

// idle is launch, after which the root ends its turn.
func (s *stage) idle(names ...string) {
	s.t.Helper()
	s.launch(names...).say("They are at work.")
	s.card(0, session.Done)
}

// next waits for a session's next request, and checks that its news holds these texts.
func (s *stage) next(name string, news ...string) *step {
	s.t.Helper()
	select {
	case p := <-s.queue(name):
		wantIn(s.t, p.news, news...)
		return p
	case <-time.After(patience):
		s.t.Fatalf("%s made no request; the conversation is at %+v", name, s.Snapshot(0))
		return nil
	}
}

// nudge is the person writing to the root. It returns the step that reads the message.
func (s *stage) nudge(news ...string) *step {
	s.t.Helper()
	s.send(s.ID(), "How is it going?")
	return s.next("main", append(news, "How is it going?")...)
}

// finish lets child n give its final reply, and waits until its run has ended.
func (s *stage) finish(n int, name, text string) {
	s.t.Helper()
	s.next(name).say(text)
	s.card(n, session.Done)
}

func (s *stage) view(n int) session.View { return s.Snapshot(0).Sessions[n] }
func (s *stage) id(n int) string         { return s.view(n).ID }

// wantStates checks the children's cards as they are now.
func (s *stage) wantStates(want ...session.CardState) {
	s.t.Helper()
	var got []session.CardState
	for _, v := range s.Snapshot(0).Sessions[1:] {
		got = append(got, v.State)
	}
	if !slices.Equal(got, want) {
		s.t.Fatalf("the cards are %v, want %v", got, want)
	}
}

// wantReports waits for quiet, and counts all the reports that the root was ever given.
func (s *stage) wantReports(want int) {
	s.t.Helper()
	s.quiet()
	all := strings.Join(append(s.texts(0, transcript.Report), s.texts(0, transcript.Result)...), "\n")
	if got := strings.Count(all, "[Subagent "); got != want {
		s.t.Errorf("the root got %d reports, want %d:\n%s", got, want, all)
	}
}

// result returns session n's last tool result, as the client reads it.
func (s *stage) result(n int) *transcript.Entry {
	s.t.Helper()
	entries, err := s.Entries(s.id(n), 0, s.view(n).Entries)
	must(s.t, err)
	for _, e := range slices.Backward(entries) {
		if e.Kind == transcript.Result {
			return e
		}
	}
	s.t.Fatalf("session %d has no result", n)
	return nil
}

// receipts returns the delivery keys in the store.
func (s *stage) receipts() []string {
	s.t.Helper()
	st, err := store.Open(s.data)
	must(s.t, err)
	defer st.Close()
	keys, err := st.Receipts(s.ID())
	must(s.t, err)
	return keys
}

// fileHolds waits until the text of a file of the project satisfies ok, and returns it.
func (s *stage) fileHolds(path string, ok func(string) bool) string {
	s.t.Helper()
	for deadline := time.Now().Add(patience); ; time.Sleep(5 * time.Millisecond) {
		text, _ := os.ReadFile(filepath.Join(s.dir, path))
		if ok(string(text)) {
			return string(text)
		} else if time.Now().After(deadline) {
			s.t.Fatalf("%s holds %q", path, text)
		}
	}
}

func (s *stage) wantFile(path, want string) {
	s.t.Helper()
	s.fileHolds(path, func(text string) bool { return text == want })
}

func wantEqual[T comparable](t testing.TB, what string, got, want T) {
	t.Helper()
	if got != want {
		t.Errorf("%s: got %v, want %v", what, got, want)
	}
}

// wantOrder checks that text holds the parts, in this order.
func wantOrder(t testing.TB, text string, parts ...string) {
	t.Helper()
	rest := text
	for _, part := range parts {
		var found bool
		if _, rest, found = strings.Cut(rest, part); !found {
			t.Fatalf("want %q, in the order %q, in:\n%s", part, parts, text)
		}
	}
}

// The calls that scenarios make. Fields are further names and values of the input.

func agent(name string, fields ...any) scripted.Call {
	in := input{"description": name, "prompt": "You are " + name + "." + warmUp}
	for pair := range slices.Chunk(fields, 2) {
		in[fmt.Sprint(pair[0])] = pair[1]
	}
	return scripted.Tool("Agent", in)
}

// coldAgent leaves the child's very first step to the test.
func coldAgent(name string, fields ...any) scripted.Call {
	return agent(name, append(fields, "prompt", "You are "+name+".")...)
}

func waitFor(name string) scripted.Call { return agent(name, "run_in_background", false) }
func look() scripted.Call               { return scripted.Tool("Glob", input{"pattern": "*.none"}) }
func stop(id string) scripted.Call      { return scripted.Tool("TaskStop", input{"task_id": id}) }
func bash(command string) scripted.Call { return scripted.Tool("Bash", input{"command": command}) }

func message(to, text string) scripted.Call {
	return scripted.Tool("SendMessage", input{"to": to, "message": text})
}

func jobs(action, id string) scripted.Call {
	return scripted.Tool("Jobs", input{"action": action, "id": id})
}

func job(command string) scripted.Call {
	return scripted.Tool("Bash", input{"command": command, "description": "the job", "run_in_background": true})
}

// untilFile is a command that runs until the test writes the file.
func untilFile(name string) string { return "until [ -e " + name + " ]; do sleep 0.01; done" }
