package main

import (
	"cmp"
	"context"
	"time"

	"github.com/brood/brood/cmd/brood/terminal"
	"github.com/brood/brood/rpc"
	"github.com/brood/brood/rpc/protocol"
	"github.com/brood/brood/session"
)

// frameRate is the least time between two frames. The end is noticed at once.
const frameRate = 80 * time.Millisecond

// A viewer shows a headless conversation.
type viewer interface {
	// WantsChildren says whether it shows the children's entries, besides the root's.
	WantsChildren() bool
	Show(terminal.Frame) error
	End(terminal.End) error
}

// A watcher follows a conversation from where it stood when the watcher was made.
type watcher struct {
	conversation *session.Conversation
	viewer       viewer
	// done gives the outcome of the prompt, if one was sent.
	done    <-chan session.Outcome
	began   time.Time
	before  session.Snapshot
	entries map[string]int
	notices int
	end     terminal.End
}

func newWatcher(c *session.Conversation, v viewer) *watcher {
	w := &watcher{conversation: c, viewer: v, began: time.Now(), before: c.Snapshot(0), entries: map[string]int{}}
	for _, s := range w.before.Sessions {
		w.entries[s.ID] = s.Entries
	}
	w.end.ID = c.ID()
	return w
}

// watch shows frames until the conversation is quiet or ctx ends.
func (w *watcher) watch(ctx context.Context) (terminal.End, error) {
	changed, stop := w.conversation.Watch()
	defer stop()
	tick := time.NewTicker(frameRate)
	defer tick.Stop()
	for due := true; ; {
		snap := w.conversation.Snapshot(^uint64(0))
		w.noteTurn(snap.Turn)
		over := snap.Quiet && w.done == nil
		if w.end.Interrupted = ctx.Err() != nil && !over; w.end.Interrupted {
			_ = w.show() // The store is closing too, and may be gone.
			return w.finish(snap), nil
		}
		if due || over {
			if err := w.show(); err != nil || over {
				return w.finish(snap), err
			}
		}
		due = false
		select {
		case <-tick.C:
			due = true
		case outcome := <-w.done:
			w.done = nil
			w.noteOutcome(outcome, w.end.Turns == 0)
		case _, open := <-changed:
			if !open {
				changed = nil
			}
		case <-ctx.Done():
		}
	}
}

func (w *watcher) noteTurn(t session.Turn) {
	first := w.before.Turn.Number + 1
	if w.before.Turn.Running {
		first--
	}
	if !t.Running && t.Number >= first {
		w.end.Turns = t.Number - first + 1
		w.noteOutcome(t.Outcome, true)
	}
}

// noteOutcome keeps the first failure, and the latest outcome.
func (w *watcher) noteOutcome(o session.Outcome, latest bool) {
	if latest {
		w.end.Outcome = o
	}
	w.end.Failure = cmp.Or(w.end.Failure, o.Error, map[string]string{
		"error":             "the turn failed",
		"cancelled":         "the turn was stopped",
		"refusal":           "the model refused to answer",
		"max_tokens":        "the answer was cut off at the model's output limit",
		"max_turn_requests": "the agent reached its limit of steps",
	}[o.Stop])
}

func (w *watcher) show() error {
	snap := w.conversation.Snapshot(0)
	frame := terminal.Frame{Snapshot: snap, Took: time.Since(w.began), Spent: w.spent(snap), New: map[string][]protocol.Entry{}}
	frame.Notices, w.notices = snap.Notices[w.notices:], len(snap.Notices)
	for i, v := range snap.Sessions {
		// A child of an earlier run is shown only if it stirs.
		if i > 0 && (v.Revision > w.before.Revision || v.State == session.Running || v.State == session.Queued) {
			frame.Cards = append(frame.Cards, rpc.Card(w.end.ID, v))
		}
		if from := w.entries[v.ID]; from < v.Entries && (i == 0 || w.viewer.WantsChildren()) {
			entries, err := w.conversation.Entries(v.ID, from, v.Entries)
			if err != nil {
				return err
			}
			for n, e := range entries {
				frame.New[v.ID] = append(frame.New[v.ID], rpc.Entry(from+n, e, v.Cwd))
			}
			w.entries[v.ID] = v.Entries
		}
	}
	w.end.Children = len(frame.Cards)
	return w.viewer.Show(frame)
}

// spent is what the conversation has used since the watcher was made.
func (w *watcher) spent(snap session.Snapshot) protocol.Usage {
	return protocol.Usage(snap.Usage.Minus(w.before.Usage))
}

func (w *watcher) finish(snap session.Snapshot) terminal.End {
	w.end.Took, w.end.Spent, w.end.Halted = time.Since(w.began), w.spent(snap), snap.Halted
	return w.end
}
