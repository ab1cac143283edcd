package session_test

import (
	"encoding/json"
	"fmt"
	"runtime"
	"strings"
	"testing"
	"time"

	"github.com/brood/brood/session"
	"github.com/brood/brood/session/provider/scripted"
)

// siblingsFirstRequests starts ten children in one step, in a project whose
// CLAUDE.md has this size, on a model that takes firstByte to begin.
func siblingsFirstRequests(t testing.TB, instructions int, firstByte time.Duration) []*scripted.Request {
	const task = "Audit one module."
	w := newWorld(t, func(r *scripted.Request) scripted.Reply {
		if strings.Contains(r.FirstUserText(), task) {
			return scripted.Reply{Text: "All is well.", Delay: firstByte}
		} else if r.Step() > 0 {
			return scripted.Say("Done.")
		}
		var calls []scripted.Call
		for i := range 10 {
			calls = append(calls, agent("audit", "run_in_background", false, "prompt", fmt.Sprint(i, ": ", task, " ", bulk(100))))
		}
		return scripted.Use(calls...)
	})
	if instructions > 0 {
		w.write("CLAUDE.md", bulk(instructions/4))
	}
	w.begin().prompt("Audit all modules.")
	return w.requests(task)
}

func cacheShare(requests []*scripted.Request) float64 {
	var read, sent int
	for _, r := range requests {
		read, sent = read+r.Usage.CacheRead, sent+r.Usage.Input()
	}
	return 100 * float64(read) / float64(sent)
}

// BenchmarkSiblings has a first byte so slow that siblings read only what the
// gate, or their parent, gives them.
func BenchmarkSiblings(b *testing.B) {
	for _, kb := range []int{0, 20} {
		b.Run(fmt.Sprintf("CLAUDE.md=%dKB", kb), func(b *testing.B) {
			for b.Loop() {
				first := siblingsFirstRequests(b, kb<<10, time.Second)
				b.ReportMetric(cacheShare(first), "%-read")
				b.ReportMetric(float64(first[9].Arrived.Sub(first[0].Arrived).Milliseconds()), "ms-first-to-tenth")
			}
		})
	}
}

func TestC2_C5_SiblingsFirstRequestsAreMostlyCacheReads(t *testing.T) {
	small := siblingsFirstRequests(t, 0, 0)
	// The first to arrive can have read nothing of a sibling's, and has too little to write for any to wait.
	if share := cacheShare(small[:1]); share < 60 || small[0].Usage.CacheWrite > 2000 {
		t.Errorf("with no CLAUDE.md the first read %.1f%% and wrote %d tokens", share, small[0].Usage.CacheWrite)
	}
	if share := cacheShare(siblingsFirstRequests(t, 20<<10, 20*time.Millisecond)); share < 85 {
		t.Errorf("with 20 KB of CLAUDE.md they read %.1f%%", share)
	}
}

// forksCost returns what ten forks of a 600 KB history add to the live heap and
// to the transcripts, once each has made a request and is asking the person
// something. With resumed, they are woken after a restart and their parent's compaction.
func forksCost(t testing.TB, resumed bool) (heap, stored int) {
	const reads, fileTokens = 150, 1000
	w := newWorld(t, func(r *scripted.Request) scripted.Reply {
		switch last := r.LastUserText(); {
		case strings.Contains(last, "You are now a fork") && !resumed, strings.Contains(last, "Wake up."):
			return scripted.Use(bash("touch made"))
		case strings.Contains(last, "Fork now."):
			var calls []scripted.Call
			for i := range 10 {
				calls = append(calls, forkCall(fmt.Sprint("fork", i), "run_in_background", false))
			}
			return scripted.Use(calls...)
		case strings.Contains(last, "Write at length."):
			reply := scripted.Reply{}
			for range reads {
				reply.Calls = append(reply.Calls, scripted.Tool("Read", input{"file_path": "long.txt"}))
			}
			return reply
		}
		return scripted.Say("Done.")
	})
	w.model.Forget()
	w.write("long.txt", strings.Repeat(bulk(fileTokens/10)+"\n", 10))
	w.begin().prompt("Write at length.")
	if size := transcriptBytes(w, 0); size < 600_000 {
		t.Fatalf("the history has only %d bytes", size)
	}

	wake := func() { w.send(w.ID(), "Fork now.") }
	if resumed {
		w.prompt("Fork now.")
		w.prompt("/compact")
		w.restart()
		wake = func() {
			for _, fork := range w.Snapshot(0).Sessions[1:] {
				w.send(fork.ID, "Wake up.")
			}
		}
	}
	before := liveHeap()
	wake()
	w.until("ten questions", func(s session.Snapshot) bool { return len(s.Asks) == 10 })
	heap = liveHeap() - before
	for n := 1; n <= 10; n++ {
		stored += transcriptBytes(w, n)
	}
	return heap, stored
}

func liveHeap() int {
	var stats runtime.MemStats
	runtime.GC()
	runtime.GC() // the second empties the pools
	runtime.ReadMemStats(&stats)
	return int(stats.HeapAlloc)
}

// transcriptBytes measures session n's entries as the store has them.
func transcriptBytes(w *world, n int) int {
	stored, err := w.engine.Open(w.ID(), session.Client{ReadOnly: true})
	must(w.t, err)
	view := stored.Snapshot(0).Sessions[n]
	entries, err := stored.Entries(view.ID, 0, view.Entries)
	must(w.t, err)
	text, err := json.Marshal(entries)
	must(w.t, err)
	return len(text)
}

func BenchmarkTenForks(b *testing.B) {
	for _, resumed := range []bool{false, true} {
		b.Run(fmt.Sprint("resumed=", resumed), func(b *testing.B) {
			for b.Loop() {
				heap, stored := forksCost(b, resumed)
				b.ReportMetric(float64(heap)/1e6, "MB-heap")
				b.ReportMetric(float64(stored)/1e3, "KB-stored")
			}
		})
	}
}

func TestF3_TenForksOfALongHistoryCopyNothing(t *testing.T) {
	for _, resumed := range []bool{false, true} {
		if heap, stored := forksCost(t, resumed); heap > 5e6 || stored > 100e3 {
			t.Errorf("resumed: %t; they add %d bytes of heap and store %d", resumed, heap, stored)
		}
	}
}
