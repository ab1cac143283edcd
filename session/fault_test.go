package session_test

import (
	"bytes"
	"fmt"
	"net/http"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"sync"
	"testing"
	"time"

	"github.com/brood/brood/session"
	"github.com/brood/brood/session/prompt"
	"github.com/brood/brood/session/provider/scripted"
	"github.com/brood/brood/session/transcript"
)

const flockSize = 10

// A flock is ten children whose second requests, once all are in flight, meet one fault.
type flock struct {
	*world
	fault scripted.Fault
	// always makes every later request of a child fail too.
	always bool

	mu       sync.Mutex
	arrived  map[int]bool
	together chan struct{}
	// failed and retried hold each child's request that failed and the next; shown is what its card said then.
	failed, retried map[int]*scripted.Request
	shown           map[int]string
}

func newFlock(t *testing.T, fault scripted.Fault) *flock {
	f := &flock{
		fault: fault, together: make(chan struct{}), arrived: map[int]bool{},
		failed: map[int]*scripted.Request{}, retried: map[int]*scripted.Request{}, shown: map[int]string{},
	}
	f.world = newWorld(t, f.play)
	f.settings.Mode = "bypassPermissions"
	return f
}

func (f *flock) play(r *scripted.Request) scripted.Reply {
	var n int
	_, task, isChild := strings.Cut(r.FirstUserText(), "Be child ")
	if _, _ = fmt.Sscan(task, &n); !isChild {
		if r.Step() > 0 {
			return scripted.Say("Noted.")
		}
		var calls []scripted.Call
		for n := 1; n <= flockSize; n++ {
			calls = append(calls, agent("child", "prompt", fmt.Sprintf("Be child %d now", n)))
		}
		return scripted.Use(calls...)
	}
	if f.lock(func() bool { return r.Step() == 0 && f.failed[n] == nil }) {
		return scripted.Use(look())
	}
	f.lock(func() bool {
		if !f.arrived[n] && len(f.arrived) == flockSize-1 {
			close(f.together)
		}
		f.arrived[n] = true
		return true
	})
	select {
	case <-f.together:
	case <-r.Context.Done():
		return scripted.Reply{}
	}

	f.mu.Lock()
	defer f.mu.Unlock()
	switch {
	case f.failed[n] == nil || f.always:
		f.failed[n] = r
		return scripted.Reply{Text: "Half a thought", Calls: []scripted.Call{bash("touch ran")}, Fault: &f.fault}
	case f.retried[n] == nil:
		f.retried[n], f.shown[n] = r, f.Snapshot(0).Sessions[n].Activity
	}
	if strings.Contains(r.LastUserText(), strings.TrimSpace(prompt.Compact)) {
		return scripted.Say(fmt.Sprintf("Be child %d still", n))
	}
	return scripted.Say(fmt.Sprintf("Result %d.", n))
}

func (f *flock) lock(do func() bool) bool {
	f.mu.Lock()
	defer f.mu.Unlock()
	return do()
}

// fly runs the job, checks that every child ends in this state and leaves no partial turn, and returns the reports.
func (f *flock) fly(want session.CardState) string {
	f.begin().prompt("Start them.")
	for n := 1; n <= flockSize; n++ {
		wantEqual(f.t, "a child's state", f.Snapshot(0).Sessions[n].State, want)
		wantNotIn(f.t, strings.Join(f.texts(n, transcript.Reply), ""), "Half a thought")
	}
	if _, err := os.Stat(filepath.Join(f.dir, "ran")); err == nil {
		f.t.Error("a call of a failed response ran")
	}
	reports := strings.Join(append(f.texts(0, transcript.Report), f.texts(0, transcript.Result)...), "\n")
	wantEqual(f.t, "reports", strings.Count(reports, "[Subagent finished]"), flockSize)
	wantNotIn(f.t, reports, "Half a thought")
	return reports
}

func (f *flock) wantRequests(each int) {
	f.t.Helper()
	for n := 1; n <= flockSize; n++ {
		wantEqual(f.t, "a child's requests", len(f.requests(fmt.Sprintf("Be child %d ", n))), each)
	}
}

func TestV2_TenChildrenRetryAndLeaveNoPartialTurn(t *testing.T) {
	for shown, fault := range map[string]scripted.Fault{
		"HTTP 429":          {Status: http.StatusTooManyRequests, RetryAfter: 20 * time.Millisecond},
		"HTTP 529":          {Status: 529},
		"within the stream": {InStream: true, Message: "overloaded within the stream"},
		"stream was cut":    {Cut: true},
		"stalled":           {Stall: true},
	} {
		t.Run(shown, func(t *testing.T) {
			f := newFlock(t, fault)
			if fault.Stall {
				// On a slow machine other responses time out too, and are simply asked for again.
				f.configure(`{"providers": {"anthropic": {"stallSeconds": 0.4, "maxRetries": 100}}}`)
			}
			reports := f.fly(session.Done)
			f.mu.Lock()
			defer f.mu.Unlock()
			for n := 1; n <= flockSize; n++ {
				wantIn(t, reports, fmt.Sprintf("> Result %d.", n))
				wantIn(t, f.shown[n], shown)
				if !bytes.Equal(f.retried[n].Body, f.failed[n].Body) {
					t.Errorf("child %d retried with another request", n)
				}
			}
		})
	}
}

func TestV2_TenChildrenWhoseRetriesRunOutFailWithTheCause(t *testing.T) {
	f := newFlock(t, scripted.Fault{Cut: true})
	f.always = true
	f.configure(`{"providers": {"anthropic": {"maxRetries": 2}}}`)
	wantEqual(t, "reports with the cause", strings.Count(f.fly(session.Failed), "Gave up after 3 attempts"), flockSize)
	f.wantRequests(1 + 3)
}

func TestV2_ABadKeyOrASpendLimitIsNotRetriedAndSaysWhatToDo(t *testing.T) {
	for advice, fault := range map[string]scripted.Fault{
		"Check the key in ANTHROPIC_API_KEY": {Status: http.StatusUnauthorized, Message: "no such key: " + scripted.Key},
		"Add credit":                         {Status: http.StatusBadRequest, Message: "Your credit balance is too low"},
		"asks for a pause of 1h":             {Status: http.StatusTooManyRequests, RetryAfter: time.Hour},
	} {
		t.Run(advice, func(t *testing.T) {
			f := newFlock(t, fault)
			reports := f.fly(session.Failed)
			wantEqual(t, "reports with the advice", strings.Count(reports, advice), flockSize)
			wantIn(t, f.Snapshot(0).Sessions[1].Activity, advice)
			wantNotIn(t, reports, scripted.Key)
			f.wantRequests(2)
		})
	}
}

var overflow = scripted.Fault{Status: http.StatusBadRequest, Message: "prompt is too long: 1000001 tokens > 1000000 maximum"}

func TestV3_TenChildrenThatOverflowCompactAndGoOn(t *testing.T) {
	f := newFlock(t, overflow)
	reports := f.fly(session.Done)
	f.wantRequests(4) // a step, the overflow, the summary, the retry
	for n := 1; n <= flockSize; n++ {
		wantIn(t, reports, fmt.Sprintf("> Result %d.", n))
		wantEqual(t, "summaries", len(f.texts(n, transcript.Summary)), 1)
	}
}

func TestV3_AnOverflowIsRetriedOnlyOnce(t *testing.T) {
	s := newStage(t)
	s.open().use(look())
	s.next("main").refuse(overflow.Message)
	s.summarizing("main").say("You are main.")
	s.next("main").refuse(overflow.Message)
	wantIn(t, s.quiet().Turn.Outcome.Error, "prompt is too long")
}

func TestV3_ASummaryThatOverflowsIsAskedForWithLessAndKeepsTheLastMessage(t *testing.T) {
	s := newStage(t)
	s.open().say(bulk(5000))
	s.quiet()
	s.nudge().refuse(overflow.Message)
	long := s.summarizing("main")
	long.refuse(overflow.Message)
	short := s.summarizing("main")
	if len(short.history()) > len(long.history())*2/3 {
		t.Errorf("the second extract has %d bytes, and the first had %d", len(short.history()), len(long.history()))
	}
	short.say("You are main.")
	s.next("main", "How is it going?")
}

func TestV3_MalformedOrCutOffArgumentsGoBackAsAnErrorAndDoNotRun(t *testing.T) {
	s := newStage(t)
	write := func(arguments string) scripted.Call { return scripted.Tool("Write", arguments) }
	s.open().use(write(`{"file_path": "bad", "content": "x",}`), write(`["bad"]`), write(`{"file_path": "good", "content": "x"}`))
	main := s.next("main", "not a valid JSON object")
	var failed []bool
	for _, result := range main.LastResults() {
		failed = append(failed, result.IsError)
	}
	if !slices.Equal(failed, []bool{true, true, false}) {
		t.Errorf("the results are %+v", main.LastResults())
	}
	main.answer <- scripted.Reply{Stop: "max_tokens", Calls: []scripted.Call{write(`{"file_path": "bad", "content": "half`)}}
	s.next("main", "cut off at the output limit")
	files, err := filepath.Glob(filepath.Join(s.dir, "*"))
	must(t, err)
	wantEqual(t, "the files", strings.Join(files, " "), filepath.Join(s.dir, "good"))
}
