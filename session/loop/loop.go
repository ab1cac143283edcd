// Package loop is one agent's cycle of model responses and tool calls.
package loop

import (
	"context"
	"errors"
	"sync"

	"github.com/brood/brood/session/transcript"
)

// Order says what a call may run beside (S8).
type Order int

const (
	// Alone calls change files or run commands. Each waits for the reads and
	// changes before it, and holds up everything after it.
	Alone Order = iota
	// Reading calls run beside each other.
	Reading
	// Delegating calls begin in call order, and then hold up nothing.
	Delegating
)

// maxReads bounds the files and sockets that one step holds open.
const maxReads = 16

// A Host is the session that the loop drives. It stores each thing before returning it.
type Host interface {
	// Reply gets the model's next response to the transcript and any new mail.
	Reply(ctx context.Context) (*transcript.Entry, error)
	Order(call transcript.Block) Order
	// Call runs a call and records its result. A call that has to wait for
	// another session returns a channel, which is closed once its result is recorded.
	Call(ctx context.Context, call transcript.Block) (pending <-chan struct{}, err error)
	// Rest is told of a reply with no calls, and reports whether the run goes on even so.
	Rest(ctx context.Context, reply *transcript.Entry) (more bool, err error)
}

// ErrStepLimit ends a run that has used all of its steps.
var ErrStepLimit = errors.New("it reached its limit of turns before it finished")

// Run takes steps until the model is done. A maxSteps of zero is no limit. After
// an error, calls of the last reply may lack results; none is still running.
func Run(ctx context.Context, h Host, maxSteps int) error {
	for step := 0; maxSteps == 0 || step < maxSteps; step++ {
		reply, err := h.Reply(ctx)
		if err != nil {
			return err
		}
		more := true
		if calls := reply.Calls(); len(calls) > 0 {
			err = runCalls(ctx, h, calls)
		} else {
			more, err = h.Rest(ctx, reply)
		}
		if err != nil || !more {
			return err
		}
	}
	return ErrStepLimit
}

func runCalls(ctx context.Context, h Host, calls []transcript.Block) error {
	var (
		reads   sync.WaitGroup
		slots   = make(chan struct{}, maxReads)
		errs    = make([]error, len(calls))
		pending = make([]<-chan struct{}, len(calls))
	)
	for i, call := range calls {
		order := h.Order(call)
		if order == Alone {
			reads.Wait()
		}
		if ctx.Err() != nil {
			break
		}
		if order == Reading && len(calls) > 1 {
			slots <- struct{}{}
			reads.Go(func() {
				pending[i], errs[i] = h.Call(ctx, call)
				<-slots
			})
		} else if pending[i], errs[i] = h.Call(ctx, call); errs[i] != nil {
			break
		}
	}
	reads.Wait()
	if err := errors.Join(errs...); err != nil {
		return err
	}
	for _, recorded := range pending {
		if recorded != nil {
			select {
			case <-recorded:
			case <-ctx.Done():
			}
		}
	}
	return context.Cause(ctx)
}
