package rpc

import (
	"fmt"
	"runtime"
	"slices"
	"strings"
	"testing"

	"github.com/brood/brood/session/provider/scripted"
)

// BenchmarkOpen opens a stored chat in a new sidecar, as a paged client does. Its length should not matter.
func BenchmarkOpen(b *testing.B) {
	for _, entries := range []int{50, 5000} {
		w := newWorld(b, func(r *scripted.Request) scripted.Reply {
			if r.Step() == entries/50 {
				return scripted.Say("Read.")
			}
			return scripted.Use(slices.Repeat([]scripted.Call{scripted.Tool("Read", object{"file_path": "a.txt"})}, 49)...)
		})
		w.model.Forget()
		w.write(b, "a.txt", "A line of a file.\n")
		c := connect(b, w, pagedClient)
		id := c.newSession()
		c.must("session/prompt", message(id, "Go"))
		c.quit()
		b.Run(fmt.Sprint(entries), func(b *testing.B) {
			for b.Loop() {
				c := connect(b, w, pagedClient)
				c.must("session/resume", object{"sessionId": id, "cwd": w.cwd})
				if total := c.must("_brood/transcript", object{"sessionId": id}).Get("total").Int(); total < int64(entries) {
					b.Fatal(total)
				}
				c.quit()
			}
		})
	}
}

// BenchmarkStream carries one reply, in deltas of 16 bytes, from the provider to a client. Its MB/s should not fall with size.
func BenchmarkStream(b *testing.B) {
	for _, size := range []int{40_000, 400_000, 4_000_000} {
		b.Run(fmt.Sprint(size), func(b *testing.B) {
			text := strings.Repeat("Some words of a reply that goes on. ", size/36)
			w := newWorld(b, func(*scripted.Request) scripted.Reply { return scripted.Reply{Text: text, Chunk: 16} })
			w.model.Forget()
			c := connect(b, w, subagentClient)
			b.SetBytes(int64(len(text)))
			for b.Loop() {
				id := c.newSession()
				if c.must("session/prompt", message(id, "Go")); c.text(id) != text {
					b.Fatal("the text differs")
				}
			}
		})
	}
}

// BenchmarkStalledClient reports what a job adds to the heap while the client reads nothing, and while it reads and discards.
func BenchmarkStalledClient(b *testing.B) {
	for _, steps := range []int{100, 1000} {
		for _, client := range []string{"stalled", "reading"} {
			b.Run(fmt.Sprint(steps, "/", client), func(b *testing.B) {
				for b.Loop() {
					finished := make(chan struct{})
					w := newWorld(b, func(r *scripted.Request) scripted.Reply {
						if r.Step() == steps {
							close(finished)
							return scripted.Say("Read.")
						}
						return scripted.Reply{Text: strings.Repeat("word ", 100), Chunk: 16, Calls: []scripted.Call{scripted.Tool("Glob", object{"pattern": "*"})}}
					})
					w.model.Forget()
					c := connect(b, w, subagentClient)
					id := c.newSession()
					before := heap()
					if client == "stalled" {
						c.stall.Lock()
					}
					c.begin("session/prompt", message(id, "Go"))
					<-finished
					c.mu.Lock()
					c.seen = nil
					c.mu.Unlock()
					b.ReportMetric((heap()-before)/1e6, "heap-MB")
					if client == "stalled" {
						c.stall.Unlock()
					}
					c.quit()
				}
			})
		}
	}
}

func heap() float64 {
	var stats runtime.MemStats
	runtime.GC()
	runtime.GC() // The second empties the pools.
	runtime.ReadMemStats(&stats)
	return float64(stats.HeapAlloc)
}
