package session

import (
	"context"
	"errors"
	"slices"
	"sync"

	"github.com/brood/brood/catalog"
	"github.com/brood/brood/session/delegate"
	"github.com/brood/brood/session/loop"
	"github.com/brood/brood/session/prompt"
	"github.com/brood/brood/session/provider"
	"github.com/brood/brood/session/transcript"
)

// A run carries out one of a child's runs, or one turn of the root, on its own goroutine.
type run struct {
	c      *Conversation
	s      *session
	number int
	cancel context.CancelCauseFunc
	// done is closed once the run has ended and its processes are gone.
	done chan struct{}
	// resume wakes a parked run, and says whether there is anything to read (B8).
	resume chan bool
	// command is set if one opened the run.
	command *command
	// announce tells the rules, once, that the model has begun to answer (B1).
	announce func()

	// These belong to the run's goroutine, and are set before any tool runs.
	kit
	steps, cutOffs, retries int
	// model and effort are those of the last request, and replyAt is the position of its reply.
	model, effort string
	replyAt       int
	// compacted is set from a compaction to the next request.
	compacted bool
	// crowded counts the compactions in a row with at most a step between; the last was at step compactedAt.
	crowded, compactedAt int

	// The conversation's lock guards the rest.
	senders []chan<- Outcome
	// open holds the calls of the last reply that have no result, in order.
	open  []transcript.Block
	calls []string
	waits map[string]*wait
	// reported counts the bytes of reports among the last reply's results.
	reported int
	draft    *draft
	// remarks are notes for the next request.
	remarks []string
	// skills are those invoked in this run.
	skills []*catalog.Skill
}

// errStopped is the cause of a run that the rules have cancelled.
var errStopped = errors.New("stopped")

// A stopError ends a run for a reason that clients have a name for.
type stopError struct{ stop, cause string }

func (e stopError) Error() string { return e.cause }

func (ch *change) start(s *session, number int, mail []delegate.Message) {
	ctx, cancel := context.WithCancelCause(context.Background())
	r := &run{
		c: ch.Conversation, s: s, number: number, cancel: cancel,
		done: make(chan struct{}), resume: make(chan bool, 1), waits: map[string]*wait{},
	}
	r.announce = sync.OnceFunc(r.announceOutput)
	if s.Last.Stop == stopCancelled {
		ch.append(s, note(prompt.Interrupted))
	}
	s.run, s.activity = r, ""
	s.Last = runRecord{Run: number, From: s.Entries, Started: ch.now}
	ch.showRoster(s)
	opening := s.Entries
	ch.admit(r, mail)
	for _, e := range ch.read(s, span{opening, s.Entries}) {
		if e.Kind != transcript.Note && s.Last.Opener != transcript.Person {
			s.Last.Opener = e.Kind
		}
	}
	ch.then(func() {
		ch.work.Go(func() {
			defer close(r.done)
			defer cancel(nil)
			r.end(ctx, r.work(ctx))
		})
	})
}

func (r *run) work(ctx context.Context) (err error) {
	defer r.c.engine.catch(&err)
	if err := r.equip(ctx); err != nil {
		return err
	}
	if r.command != nil && r.command.Name == compactCommand {
		return r.compact(ctx, manual, r.command.Args)
	}
	if r.command != nil {
		if more, err := r.runSkill(ctx); !more || err != nil {
			return err
		}
	}
	return loop.Run(ctx, r, r.ceiling.MaxTurns)
}

// edit is the conversation's edit, for as long as this is the session's run.
func (r *run) edit(f func(*change) error) error {
	return r.c.edit(func(ch *change) error {
		if r.s.run != r {
			return errStopped
		}
		return f(ch)
	})
}

// tell appends a note from the host. It is for use between steps.
func (r *run) tell(text string) error {
	return r.edit(func(ch *change) error {
		ch.append(r.s, note(text))
		return nil
	})
}

// maxCutOffs is how often in one run a reply that hit the output limit is asked to go on.
const maxCutOffs = 3

// Rest decides what follows a reply with no calls.
func (r *run) Rest(ctx context.Context, reply *transcript.Entry) (more bool, err error) {
	switch reply.Response.Stop {
	case transcript.Refusal:
		return false, stopError{stopRefusal, "the model declined to go on"}
	case transcript.MaxTokens:
		if r.cutOffs++; r.cutOffs > maxCutOffs {
			return false, stopError{stopMaxTokens, "the model's replies kept reaching its output limit"}
		}
		return true, r.tell(prompt.CutOff)
	}
	if more, err = r.restWithWork(ctx, reply); more || err != nil {
		return more, err
	}
	if more, err = r.stopHooks(ctx, reply); more || err != nil {
		return more, err
	}
	return r.checkOutput(reply)
}

// restWithWork keeps a child's run open for its own jobs and children (B8).
func (r *run) restWithWork(ctx context.Context, reply *transcript.Entry) (more bool, err error) {
	verdict := delegate.Finish
	err = r.edit(func(ch *change) error {
		if r.s.rules.Nudged && prompt.GivesUp(reply.Text()) {
			return nil
		}
		switch verdict = ch.tree.Rest(ch.now, r.s.number()); verdict {
		case delegate.Nudge:
			ch.append(r.s, note(prompt.Nudge(ch.backgroundWork(r.s))))
		case delegate.Park:
			r.s.activity = "Waiting for its background work"
		}
		return nil
	})
	if err != nil || verdict != delegate.Park {
		return verdict == delegate.Nudge, err
	}
	select {
	case more = <-r.resume:
		return more, nil
	case <-ctx.Done():
		return false, context.Cause(ctx)
	}
}

// The values of Outcome.Stop.
const (
	stopEndTurn   = "end_turn"
	stopMaxTokens = "max_tokens"
	stopMaxTurns  = "max_turn_requests"
	stopRefusal   = "refusal"
	stopCancelled = "cancelled"
	stopFailed    = "error"
)

// end frees all that the run holds, and only then tells the rules that it is over (T5).
func (r *run) end(ctx context.Context, cause error) {
	left, err := r.unequip(ctx)
	if cause == nil {
		cause = err
	}
	// If this fails, the conversation has failed or closed, and has told the senders itself.
	_ = r.edit(func(ch *change) error {
		s := r.s
		for _, call := range slices.Clone(r.open) {
			if r.waits[call.CallID] == nil {
				ch.answer(r, call, result{Text: prompt.CallStopped, IsError: true})
			}
		}
		if r.draft != nil && r.draft.text.Len() > 0 && s.rules.State == delegate.Stopping {
			ch.append(s, r.draft.partial())
		}
		s.Last.Worktree = left
		ending := ch.conclude(s, cause)
		outcome := Outcome{Stop: s.Last.Stop, Error: s.Last.Error}
		_, outcome.Text = publicText(ch.read(s, span{s.Last.From, s.Entries}))
		if s.isRoot() {
			ch.outcome = outcome
		}
		ch.tree.End(ch.now, s.number(), r.number, ending)
		ch.follow()
		if s.run == r {
			s.run = nil
		}
		ch.then(func() {
			for _, done := range r.senders {
				done <- outcome
			}
			if s.run == nil && !s.isRoot() {
				s.recent, s.inherited = nil, nil
			}
		})
		return nil
	})
}

// conclude records how a run ended. Its status comes from the host, never from the model (R2).
func (ch *change) conclude(s *session, cause error) delegate.Ending {
	last := &s.Last
	last.Took = ch.now.Sub(last.Started)
	s.Elapsed += last.Took
	s.activity = ""
	ch.touch(s)

	var named stopError
	switch {
	case s.rules.State == delegate.Stopping:
		last.Stop = stopCancelled
		return delegate.Ending{State: delegate.Failed}
	case cause == nil:
		last.Stop = stopEndTurn
		return delegate.Ending{State: delegate.Completed, OnMessage: last.OnMessage}
	case errors.As(cause, &named):
		last.Stop = named.stop
	case errors.Is(cause, loop.ErrStepLimit):
		last.Stop = stopMaxTurns
	default:
		last.Stop = stopFailed
	}
	last.Error = ch.models.Load().Redact(cause.Error())
	facts := []any{"session", s.id, "run", s.rules.Run, "stop", last.Stop}
	if failure, ok := errors.AsType[*provider.Error](cause); ok {
		facts = append(facts, "model", s.Model, "status", failure.Status, "code", prompt.Line(failure.Code, 64))
	}
	ch.engine.log.Warn("run failed", facts...)
	return delegate.Ending{State: delegate.Failed}
}
