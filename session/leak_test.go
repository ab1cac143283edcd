package session_test

import (
	"fmt"
	"os"
	"runtime"
	"strings"
	"testing"
	"time"

	"go.uber.org/goleak"

	"github.com/brood/brood/session/provider/scripted"
	"github.com/brood/brood/session/transcript"
)

func TestAThousandChildrenLeaveNoGoroutineOrDescriptor(t *testing.T) {
	const batches, each = 20, 50
	w := newWorld(t, func(r *scripted.Request) (reply scripted.Reply) {
		if !r.HasTool("Agent") || !strings.Contains(r.LastUserText(), "Start them") {
			return scripted.Say("Done.")
		}
		for n := range each {
			reply.Calls = append(reply.Calls, scripted.Tool("Agent", input{"description": fmt.Sprint("Part ", n), "prompt": "Do it.", "run_in_background": false}))
		}
		return reply
	})
	w.model.Forget()
	w.configure(fmt.Sprintf(`{"limits": {"creations": %d}}`, each))
	w.begin().prompt("Hello.")
	descriptors := func() int {
		open, _ := os.ReadDir("/dev/fd")
		return len(open)
	}
	before, running := descriptors(), goleak.IgnoreCurrent()

	for range batches {
		w.prompt("Start them.")
	}
	wantEqual(t, "reports", strings.Count(strings.Join(w.texts(0, transcript.Result), ""), "Status: completed"), batches*each)

	// Idle connections are the model's to keep or close.
	w.model.Close()
	for deadline := time.Now().Add(patience); descriptors() > before || goleak.Find(running) != nil; runtime.Gosched() {
		if time.Now().After(deadline) {
			t.Fatalf("%d descriptors are open, and %d were; goroutines: %v", descriptors(), before, goleak.Find(running))
		}
	}
}
