package delegate_test

import (
	"flag"
	"fmt"
	"math/rand/v2"
	"runtime"
	"slices"
	"strings"
	"sync"
	"testing"
	"time"

	d "github.com/brood/brood/session/delegate"
)

var (
	seeds   = flag.Uint64("seeds", 10_000, "how many seeds the simulation tries")
	oneSeed = flag.Uint64("seed", 0, "simulate only this seed, and print its trace")
)

// The simulation plays the engine, the models and the person at random.
// model_test.go keeps its account, and check_test.go has its invariants.
func TestSimulation(t *testing.T) {
	if *oneSeed != 0 {
		trace, broken := simulate(*oneSeed, true)
		if t.Log(trace); broken != nil {
			t.Fatal(broken)
		}
		return
	}
	var workers sync.WaitGroup
	var report sync.Once
	stride := uint64(runtime.GOMAXPROCS(0))
	for first := range stride {
		workers.Go(func() {
			for seed := first + 1; seed <= *seeds && !t.Failed(); seed += stride {
				if _, broken := simulate(seed, false); broken != nil {
					report.Do(func() {
						trace, _ := simulate(seed, true)
						t.Errorf("%s\nseed %d: %v\nreplay with: go test ./session/delegate -run Simulation -v -seed %[2]d", trace, seed, broken)
					})
				}
			}
		})
	}
	workers.Wait()
}

type world struct {
	*rand.Rand
	limits d.Limits
	tree   *d.Tree
	now    time.Time
	// disk holds each session as it was when Ready last listed it.
	disk []*d.Session

	agents                 []*agent
	created, lastID, event int

	// These describe the event in progress.
	skill, spoke, ended *agent
	recovering          bool
	returns             []returned
	woken               []*agent

	tracing bool
	trace   strings.Builder
}

func simulate(seed uint64, tracing bool) (trace string, broken any) {
	w := &world{Rand: rand.New(rand.NewPCG(seed, 0)), now: epoch, agents: []*agent{{}}, tracing: tracing}
	defer func() { trace, broken = w.trace.String(), recover() }()
	// Small limits are reached often.
	w.limits = d.Limits{
		Lanes: 1 + w.IntN(3), Creations: 2 + w.IntN(6), Depth: 1 + w.IntN(3), Wakes: 1 + w.IntN(4),
		Wait: 10 * time.Minute, MidRun: w.IntN(4) > 0,
	}
	w.log("%+v", w.limits)
	w.tree = d.New(w.limits)
	w.write(w.agents[d.Root], d.FromPerson)
	// Some people interfere all the time; others let the agents get on.
	interference := 2 + w.IntN(10)
	for range 10 + w.IntN(100) {
		if a := w.pick((*agent).inRun); a != nil && w.IntN(interference) > 0 {
			w.agentActs(a)
		} else {
			w.worldActs()
		}
	}
	w.comeToRest()
	return "", nil
}

func (w *world) log(format string, args ...any) {
	if w.tracing {
		fmt.Fprintf(&w.trace, "\n"+format, args...)
	}
}

// pick returns a random agent that matches, or nil.
func (w *world) pick(match func(*agent) bool) (picked *agent) {
	n := 0
	for _, a := range w.agents {
		if match(a) {
			if n++; w.IntN(n) == 0 {
				picked = a
			}
		}
	}
	return picked
}

// agentActs also lets a stopped run make calls, as one does until it notices.
func (w *world) agentActs(a *agent) {
	var child *agent
	if len(a.children) > 0 {
		child = a.children[w.IntN(len(a.children))]
	}
	switch roll := w.IntN(100); {
	case a.phase == parked:
		w.jobActs(a)
	case roll < 24 && (a.depth < w.limits.Depth || roll < 2):
		w.spawn(a, d.Manner(roll%3/2))
	case roll == 24 && a.id == d.Root:
		w.spawn(a, d.Skill)
	case roll < 38 && child != nil:
		w.repeat(func() { w.send(child) })
	case roll < 43 && child != nil:
		w.stop(child, false)
	case roll < 47 && child != nil:
		w.await(a, call{child: child})
	case roll < 12 || roll >= 47 && roll < 52:
		if a.id != d.Root {
			w.repeat(func() { w.sendMain(a) })
		}
	case roll < 20 || roll >= 52 && roll < 58:
		w.jobActs(a)
	case roll < 62 && a.id != d.Root:
		w.log("%d produces output", a.id)
		w.spoke = a
		w.tree.Output(a.id)
		w.commit()
		w.spoke = nil
	case roll < 70:
		w.take(a)
	case roll < 74:
		w.end(a, d.Failed)
	default:
		w.rest(a)
	}
}

func (w *world) worldActs() {
	a := w.agents[w.IntN(len(w.agents))]
	switch roll := w.IntN(100); {
	case w.tree.Suspended && roll < 70:
		w.attach()
	case roll < 12:
		w.write(w.agents[d.Root], d.FromPerson)
	case roll < 28:
		w.repeat(func() { w.write(a, d.FromPerson) })
	case roll < 35:
		w.write(a, d.Command)
	case roll < 41:
		w.recall(a)
	case roll < 53:
		w.stop(a, true)
	case roll < 58 && a.id != d.Root:
		w.log("the person closes %d", a.id)
		a.stop(false)
		a.close()
		w.tree.Close(w.now, a.id)
		w.commit()
	case roll < 63:
		w.restart()
	case roll < 68:
		w.log("%d's earlier run ends again", a.id)
		w.tree.End(w.now, a.id, a.run-1, d.Ending{State: d.Completed})
		w.commit()
	case roll < 78:
		w.jobActs(a)
	default:
		jumps := []time.Duration{time.Second, d.EarlyWindow, time.Minute, d.MaxHold - time.Second, d.MaxHold, w.limits.Wait, 200 * time.Hour}
		w.tick(w.now.Add(jumps[w.IntN(len(jumps))]))
	}
}

// repeat does something once, or now and then often enough to fill a mailbox.
func (w *world) repeat(f func()) {
	f()
	if w.IntN(400) == 0 {
		for range d.MailboxSize + 1 {
			f()
		}
	}
}

// comeToRest lets every run and job finish, with nobody asking for anything new.
func (w *world) comeToRest() {
	root := w.agents[d.Root]
	w.attach()
	for turns := 0; ; turns++ {
		w.must(turns < 1000, root, "it never comes to rest")
		if a := w.pick(func(a *agent) bool { return len(a.jobs) > 0 }); a != nil {
			w.endJob(a, false)
		} else if a := w.pick(func(a *agent) bool { return a.inRun() && a.phase != parked && len(a.calls) == 0 }); a != nil {
			w.rest(a)
		} else {
			break
		}
	}
	_, timer := w.tree.Deadline()
	w.must(w.tree.Quiet() && !timer, root, "something is still waiting, and only the clock could end that")
	for _, a := range w.agents {
		w.must(a.phase == idle && !a.lane && len(a.calls) == 0, a, "not at rest")
		w.must(!slices.ContainsFunc(a.unread, func(l letter) bool { return !l.asleep }), a, "at rest with mail that should wake it")
	}
}
