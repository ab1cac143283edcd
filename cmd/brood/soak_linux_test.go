package main

import (
	"flag"
	"fmt"
	"math/rand/v2"
	"regexp"
	"slices"
	"strings"
	"sync/atomic"
	"testing"
	"time"

	"github.com/tidwall/gjson"

	"github.com/brood/brood/rpc/protocol"
	"github.com/brood/brood/session/provider/scripted"
)

var soakFor = flag.Duration("soak", 0, "the least time for which the soak test runs")

const soakRounds = 4

// A soak is two windows on one store, whose model fails at random while the
// person writes, recalls, stops, stalls and changes windows.
type soak struct {
	*user
	dice    *rand.Rand
	windows [2]*window
	// stormy lets the provider fail.
	stormy         atomic.Bool
	tokens, faults atomic.Int64
	// totals counts what was done and checked.
	totals map[string]int
}

var soakFaults = []scripted.Fault{
	{Status: 429, RetryAfter: 20 * time.Millisecond}, {Status: 529, RetryAfter: 20 * time.Millisecond},
	{Status: 500}, {Status: 400}, {Status: 401}, {InStream: true}, {Cut: true}, {Stall: true},
}

func (s *soak) play(r *scripted.Request) scripted.Reply {
	reply := scripted.Say(fmt.Sprintf("<said %d>", s.tokens.Add(1)))
	switch last := r.LastUserText(); {
	case r.HasTool("Agent"):
		for range min(2*strings.Count(last, "Delegate"), 4) {
			task := fmt.Sprint("task ", s.tokens.Add(1))
			reply.Calls = append(reply.Calls, scripted.Tool("Agent", object{"description": task, "prompt": task, "run_in_background": rand.N(4) > 0}))
		}
	case strings.Contains(last, "still running"):
		reply.Text = "STOP"
	case r.Step() < 2:
		reply.Calls = []scripted.Call{[]scripted.Call{
			scripted.Tool("Read", object{"file_path": "README.md"}),
			scripted.Tool("Grep", object{"pattern": "project"}),
			scripted.Tool("Bash", object{"command": "trap '' TERM; sleep 0.05 | cat"}),
			scripted.Tool("Bash", object{"command": "sleep 600 | sleep 600", "run_in_background": true}),
		}[rand.N(4)]}
	}
	if s.stormy.Load() {
		reply.Delay, reply.Chunk, reply.Pace = rand.N(40*time.Millisecond), 4, 5*time.Millisecond
		if rand.N(5) == 0 {
			s.faults.Add(1)
			reply.Fault = new(soakFaults[rand.N(len(soakFaults))])
		}
	}
	return reply
}

// A round is one conversation, with what the person has been promised in it.
type round struct {
	*soak
	id            string
	owner, reader *window
	// sent maps the mark in each message to the session that must hold it once, or to "" if none may.
	sent map[string]string
	// excused are the children that a stop of the whole conversation cut off, so that they owe no report (T6).
	excused map[string]bool
}

func (r *round) here() object { return object{"sessionId": r.id, "cwd": r.cwd} }

func (r *round) children() []gjson.Result {
	return r.owner.must("_brood/snapshot", r.here()).Get("cards").Array()
}

// anyone is the root or one of its children.
func (r *round) anyone() string {
	children := r.children()
	if n := r.dice.IntN(len(children) + 1); n < len(children) {
		return children[n].Get("id").Str
	}
	return r.id
}

func (r *round) send(w *window, to, text string) (mark string, answer gjson.Result) {
	mark = fmt.Sprintf("<message %d>", r.tokens.Add(1))
	params, method := object{"sessionId": r.id, "prompt": []object{{"type": "text", "text": text + " " + mark}}}, "_session/steering"
	if to != r.id {
		params["childId"], method = to, "_brood/child/send"
	}
	answer = w.call(method, params)
	switch code := answer.Get("error.code").Int(); {
	case w == r.owner && code == 0:
		r.sent[mark] = to
	case w == r.reader && code == protocol.CodeOwned:
		r.sent[mark] = ""
	default:
		r.t.Fatalf("a message, from the owner: %v, was answered %s", w == r.owner, answer)
	}
	return mark, answer.Get("result")
}

func (r *round) excuseStopped() {
	for _, card := range r.children() {
		if card.Get("state").Str == string(protocol.Stopped) {
			r.excused[card.Get("id").Str] = true
		}
	}
}

func (r *round) act() {
	switch n := r.dice.IntN(40); {
	case n < 8:
		r.send(r.owner, r.id, "Delegate.")
	case n < 17:
		r.send(r.owner, r.anyone(), "Note this.")
	case n < 21:
		mark, sent := r.send(r.owner, r.anyone(), "Never mind.")
		if r.owner.call("_brood/recall", object{"sessionId": r.id, "messageId": sent.Get("messageId").Int()}).Get("result").Exists() {
			r.sent[mark] = ""
			r.totals["recalls"]++
		}
	case n < 27:
		who := r.anyone()
		if r.owner.must("_brood/stop", object{"sessionId": r.id, "id": who}); who == r.id {
			r.excuseStopped()
		}
		r.totals["stops"]++
	case n < 36:
		r.windows[r.dice.IntN(2)].stall(time.Duration(r.dice.IntN(300)) * time.Millisecond)
		r.totals["stalls"]++
	case n < 39:
		r.send(r.reader, r.id, "From the other window.")
	default:
		r.owner.must("session/close", r.here())
		r.owner, r.reader = r.reader, r.owner
		r.until("the other window takes over", func() bool { return !r.owner.must("_brood/snapshot", r.here()).Get("state.owner").Exists() })
		r.reader.must("session/load", r.here())
		r.excuseStopped()
		r.totals["handovers"]++
	}
}

func (r *round) until(what string, holds func() bool) {
	r.t.Helper()
	for deadline := time.Now().Add(time.Minute); !holds(); time.Sleep(50 * time.Millisecond) {
		if time.Now().After(deadline) {
			r.t.Fatalf("waited in vain until %s:\n%s", what, r.owner.call("_brood/snapshot", r.here()))
		}
	}
}

// settle writes to everyone, which resumes what a stop or a failure left, and waits for the end.
func (r *round) settle() {
	quiet := func() bool { return r.owner.must("_brood/snapshot", r.here()).Get("state.quiet").Bool() }
	r.until("the storm is over", quiet)
	r.stormy.Store(false)
	r.send(r.owner, r.id, "Go on.")
	r.until("the root has read its mail", quiet)
	for _, card := range r.children() {
		r.send(r.owner, card.Get("id").Str, "Finish.")
	}
	r.until("all have finished", quiet)
}

// history is read through the window that did not write it.
func (r *round) history(child string) gjson.Result {
	return r.reader.must("_brood/transcript", object{"sessionId": r.id, "childId": child, "limit": 500}).Get("entries")
}

func (r *round) check() {
	final := r.owner.must("_brood/snapshot", r.here())
	const gist = "[state,entries,usage,unread]"
	r.until("the reader has caught up", func() bool {
		return r.reader.must("_brood/snapshot", r.here()).Get("state.root."+gist).Raw == final.Get("state.root."+gist).Raw
	})
	root := r.history("")
	histories := map[string]gjson.Result{r.id: root}
	for _, card := range final.Get("cards").Array() {
		id := card.Get("id").Str
		for _, w := range r.windows {
			r.until("both windows have been pushed "+card.Raw, func() bool { return w.card(id).Get(gist).Raw == card.Get(gist).Raw })
		}
		histories[id] = r.history(id)
		reports := regexp.MustCompile(`\[Subagent [^\n]*\(id: `+id+`\)`).FindAllString(strings.Join(texts(root, "#.text"), "\n"), -1)
		if len(reports) > 1 || len(reports) == 0 && !r.excused[id] {
			r.t.Fatalf("%s reported %d times:\n%s\n%s", id, len(reports), root, histories[id])
		}
		r.totals["reports"] += len(reports)
	}
	for mark, to := range r.sent {
		for id, history := range histories {
			n := strings.Count(strings.Join(texts(history, `#(kind=="person")#.text`), "\n"), mark)
			if id == to && n != 1 || id != to && n != 0 {
				r.t.Fatalf("%s, sent to %q, is in %s %d times:\n%s", mark, to, id, n, history)
			}
		}
		r.totals["messages"]++
	}
}

func texts(v gjson.Result, path string) (all []string) {
	for _, text := range v.Get(path).Array() {
		all = append(all, text.Str)
	}
	return all
}

func (s *soak) round() {
	first := s.dice.IntN(2)
	r := &round{soak: s, owner: s.windows[first], reader: s.windows[1-first], sent: map[string]string{}, excused: map[string]bool{}}
	r.id = r.owner.must("session/new", object{"cwd": s.cwd}).Get("sessionId").Str
	s.stormy.Store(true)
	r.send(r.owner, r.id, "Delegate. Delegate.")
	r.reader.must("session/load", r.here())
	for range 16 {
		time.Sleep(time.Duration(s.dice.IntN(160)) * time.Millisecond)
		r.act()
	}
	r.settle()
	r.check()
	s.awaitNoProcess()
	r.reader.must("session/close", r.here())
	r.owner.must([]string{"session/close", "session/delete"}[s.dice.IntN(2)], r.here())
}

// checkLeaks compares the least that a sidecar held between rounds, early and late. It ends the sidecar.
func (s *soak) checkLeaks(w *window, held []footprint) {
	least := func(span []footprint) footprint {
		f := span[0]
		for _, g := range span {
			f = footprint{min(f.files, g.files), min(f.sockets, g.sockets), min(f.children, g.children), min(f.memoryKB, g.memoryKB)}
		}
		return f
	}
	quarter := len(held) / 4
	early, late := least(held[quarter:2*quarter]), least(held[3*quarter:])
	// Pools and the heap are still filling during a short run, which is held only to a ceiling.
	allowed := footprint{files: 32, sockets: 32, children: 1, memoryKB: 100 << 10}
	if len(held) >= 100 {
		allowed.files, allowed.memoryKB = early.files, early.memoryKB+4<<10
	}
	s.t.Logf("held between rounds: early %+v, late %+v", early, late)
	if least([]footprint{late, allowed}) != late {
		s.t.Errorf("the sidecar holds %+v, and may hold %+v", late, allowed)
	}
	stacks := strings.Split(w.goroutines(), "\n\n")
	left := slices.DeleteFunc(stacks, func(stack string) bool {
		return !strings.Contains(stack, "brood/session.") && !strings.Contains(stack, "(*follower)")
	})
	if len(left) > 0 {
		s.t.Errorf("goroutines have outlived their conversations:\n%s", strings.Join(left, "\n\n"))
	}
}

func TestSoakLosesAndLeaksNothing(t *testing.T) {
	t.Parallel()
	s := &soak{dice: rand.New(rand.NewPCG(1, 0)), totals: map[string]int{}}
	s.user = newUser(t, s.play)
	s.model.Forget()
	s.write("../home/brood/settings.json", `{"limits": {"lanes": 3}, "providers": {"anthropic": {"maxRetries": 2, "stallSeconds": 1}}}`)
	s.windows[0] = s.openWindow(object{"subagents": object{}})
	s.windows[1] = s.openWindow(object{"subagents": object{}, "_meta": object{"brood": object{"paged": true}}})

	var held [2][]footprint
	for end := time.Now().Add(*soakFor); s.totals["rounds"] < soakRounds || time.Now().Before(end); s.totals["rounds"]++ {
		s.round()
		for i, w := range s.windows {
			held[i] = append(held[i], w.footprint())
		}
	}
	t.Logf("%v, and %d provider faults", s.totals, s.faults.Load())
	for i, w := range s.windows {
		s.checkLeaks(w, held[i])
	}
}
