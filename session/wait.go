package session

import (
	"fmt"

	"github.com/brood/brood/session/delegate"
	"github.com/brood/brood/session/prompt"
	"github.com/brood/brood/session/transcript"
)

// A wait is a call whose result the rules will decide (B1, B2).
type wait struct {
	call transcript.Block
	// remark ends the result, whatever that is.
	remark string
	// take, if set, gets the result in place of the transcript.
	take func(*change, result, *prompt.Report)
	done chan struct{}
	// child and report are what the wait ended with, if anything.
	child  *session
	report *prompt.Report
}

// await registers a wait that the rules have just begun, and returns its pending result.
func (r *run) await(w *wait) result {
	w.done = make(chan struct{})
	r.waits[w.call.CallID] = w
	return result{pending: w.done}
}

// endWait records a waiting call's result, and with it the report's receipt (R7).
func (ch *change) endWait(e delegate.Return) {
	r := ch.sessions[e.Caller].run
	w := r.waits[e.Call]
	delete(r.waits, e.Call)

	var res result
	child := ch.sessions[e.Child]
	w.child = child
	switch {
	case e.Job != "":
		res = r.s.job(e.Job).waited(e.Why)
	case e.Why == delegate.Finished:
		w.report = ch.deliver(child)
		one := []*prompt.Report{w.report}
		res = result{Text: prompt.Batch(one, r.reportRoom()), Display: prompt.Batch(one, prompt.MaxBatch), IsError: child.Last.Stop != stopEndTurn, Peers: []string{child.id}}
		r.reported += len(res.Text)
	default:
		res = ch.unfinished(child, e.Why)
	}
	if w.remark != "" {
		res.Text += "\n\n" + w.remark
	}
	if w.take != nil {
		w.take(ch, res, w.report)
	} else {
		ch.answer(r, w.call, res)
	}
	ch.then(func() { close(w.done) })
}

// reportRoom is one call's share of what is left of the step's batch: the
// reports of its waiting calls reach the model together (R4).
func (r *run) reportRoom() int {
	calls := 0
	for _, call := range r.open {
		if call.Name == "Agent" || call.Name == "Jobs" {
			calls++
		}
	}
	return (r.s.batchBytes() - r.reported) / max(calls, 1)
}

// unfinished is the result of a call that returns before its child reports.
// The person is told what happens next, and only the model what to do (B3, K3).
func (ch *change) unfinished(child *session, why delegate.Why) result {
	res := result{Peers: []string{child.id}}
	if why == delegate.Halted || why == delegate.Abandoned {
		res.Text, res.Display = child.label()+": stopped before it finished.", "Stopped before it finished."
		return res
	}
	res.Text = fmt.Sprintf("%s: %s. %sIts report will wake you, so do not poll.%s", child.label(), ch.standing(child), waitEnded(why), ch.worktreeRemark(child))
	res.Display = "Working in the background. Its report goes to the agent when it finishes."
	if child.rules.State == delegate.Queued {
		res.Display = "Queued. It starts when another agent finishes, and reports when it is done."
	}
	return res
}

func waitEnded(why delegate.Why) string {
	switch why {
	case delegate.TimedOut:
		return "The wait reached its time limit. "
	case delegate.Interrupted:
		return "The wait ended because you have a message. "
	}
	return ""
}
