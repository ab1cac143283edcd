package loop_test

import (
	"context"
	"errors"
	"slices"
	"strings"
	"sync"
	"testing"
	"testing/synctest"

	"github.com/brood/brood/session/loop"
	"github.com/brood/brood/session/transcript"
)

// host plays a model that makes the given steps and then ends its turn. A call
// is named for its kind (read, write or agent), and lasts until it is let go.
type host struct {
	steps [][]string
	gates map[string]chan struct{}
	// again is how many times Rest says that the run goes on.
	again int

	mu    sync.Mutex
	begun []string
	ended chan error
}

var errBroken = errors.New("the result cannot be stored")

func start(ctx context.Context, h *host, maxSteps int) *host {
	h.gates, h.ended = map[string]chan struct{}{}, make(chan error, 1)
	for _, name := range slices.Concat(h.steps...) {
		h.gates[name] = make(chan struct{})
	}
	go func() { h.ended <- loop.Run(ctx, h, maxSteps) }()
	return h
}

func (h *host) note(name string) {
	h.mu.Lock()
	defer h.mu.Unlock()
	h.begun = append(h.begun, name)
}

func (h *host) Reply(context.Context) (*transcript.Entry, error) {
	h.note("model")
	reply := transcript.New(transcript.Reply, "text")
	if len(h.steps) > 0 {
		for _, name := range h.steps[0] {
			reply.Blocks = append(reply.Blocks, transcript.Block{Type: transcript.ToolCall, Name: name})
		}
		h.steps = h.steps[1:]
	}
	return reply, nil
}

func (h *host) Order(call transcript.Block) loop.Order {
	return map[byte]loop.Order{'r': loop.Reading, 'w': loop.Alone, 'a': loop.Delegating}[call.Name[0]]
}

func (h *host) Call(ctx context.Context, call transcript.Block) (<-chan struct{}, error) {
	h.note(call.Name)
	switch {
	case strings.HasSuffix(call.Name, "-broken"):
		return nil, errBroken
	case h.Order(call) == loop.Delegating:
		return h.gates[call.Name], nil
	}
	select {
	case <-h.gates[call.Name]:
	case <-ctx.Done():
	}
	return nil, nil
}

func (h *host) Rest(context.Context, *transcript.Entry) (bool, error) {
	h.again--
	return h.again >= 0, nil
}

// let ends some calls, and returns what began as a result, in order.
func (h *host) let(names ...string) []string {
	for _, name := range names {
		close(h.gates[name])
	}
	synctest.Wait()
	h.mu.Lock()
	defer h.mu.Unlock()
	begun := h.begun
	h.begun = nil
	return begun
}

func expect(t *testing.T, got []string, want string) {
	t.Helper()
	if strings.Join(got, " ") != want {
		t.Fatalf("%q began, want %q", got, want)
	}
}

func sorted(names []string) []string { return slices.Sorted(slices.Values(names)) }

func (h *host) expectEnd(t *testing.T, want error) {
	t.Helper()
	if err := <-h.ended; !errors.Is(err, want) {
		t.Fatalf("the run ended with %v, want %v", err, want)
	}
}

func TestS8_ReadsRunTogetherAndChangesKeepTheirOrder(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		h := start(t.Context(), &host{steps: [][]string{{"read1", "read2", "write1", "write2", "read3"}}}, 0)
		expect(t, sorted(h.let()), "model read1 read2")
		expect(t, h.let("read2"), "")
		expect(t, h.let("read1"), "write1")
		expect(t, h.let("write1"), "write2")
		expect(t, h.let("write2"), "read3")
		expect(t, h.let("read3"), "model")
		h.expectEnd(t, nil)
	})
}

func TestS8_DelegationCallsBeginInOrderAndHoldUpOnlyTheNextStep(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		h := start(t.Context(), &host{steps: [][]string{{"agent1", "agent2", "write", "agent3"}}}, 0)
		expect(t, h.let(), "model agent1 agent2 write")
		expect(t, h.let("write"), "agent3")
		expect(t, h.let("agent3", "agent1"), "")
		expect(t, h.let("agent2"), "model")
		h.expectEnd(t, nil)
	})
}

func TestS8_AStepHoldsSixteenReadsOpenAtMost(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		var reads []string
		for c := 'a'; c < 'a'+17; c++ {
			reads = append(reads, "read-"+string(c))
		}
		h := start(t.Context(), &host{steps: [][]string{reads}}, 0)
		expect(t, sorted(h.let()), "model "+strings.Join(reads[:16], " "))
		expect(t, h.let(reads[3]), reads[16])
		expect(t, h.let(slices.Delete(reads, 3, 4)...), "model")
	})
}

func TestAStopBeginsNoFurtherCall(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		ctx, stop := context.WithCancelCause(t.Context())
		h := start(ctx, &host{steps: [][]string{{"agent", "read", "write"}}}, 0)
		expect(t, h.let(), "model agent read")
		cause := errors.New("stopped")
		stop(cause)
		h.expectEnd(t, cause)
		expect(t, h.let(), "")
	})
}

func TestAFailedHostEndsTheRunOnceNoCallIsRunning(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		h := start(t.Context(), &host{steps: [][]string{{"read", "agent-broken", "write"}}}, 0)
		expect(t, sorted(h.let()), "agent-broken model read")
		if len(h.ended) > 0 {
			t.Fatal("the run ended while a read was running")
		}
		expect(t, h.let("read"), "")
		h.expectEnd(t, errBroken)
	})
}

func TestTheStepLimitCountsEveryReply(t *testing.T) {
	for limit, want := range map[int]error{0: nil, 2: loop.ErrStepLimit, 3: nil} {
		start(t.Context(), &host{again: 2}, limit).expectEnd(t, want)
	}
}
