package session

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"strings"

	"github.com/brood/brood/catalog/cut"
	"github.com/brood/brood/session/delegate"
	"github.com/brood/brood/session/prompt"
	"github.com/brood/brood/session/transcript"
)

func (r *run) prepareJobs(call transcript.Block) (*action, error) {
	var in struct {
		Action string `json:"action"`
		ID     string `json:"id"`
		Offset int    `json:"offset"`
	}
	if err := decode(call, &in, "action"); err != nil {
		return nil, err
	}
	switch {
	case !slices.Contains([]string{"list", "read", "wait"}, in.Action):
		return nil, errors.New(`invalid input for Jobs: "action" must be list, read or wait`)
	case in.Action != "list" && in.ID == "":
		return nil, fmt.Errorf(`invalid input for Jobs: %s needs "id"`, in.Action)
	case in.Offset < 0:
		return nil, errors.New(`invalid input for Jobs: "offset" must not be negative`)
	}
	return &action{run: func(context.Context) result {
		return r.within(call, func(ch *change) result {
			if in.Action == "list" {
				return ch.listJobs(r.s)
			}
			if j := r.s.job(in.ID); j != nil {
				if in.Action == "wait" && ch.tree.AwaitJob(ch.now, call.CallID, r.s.number(), j.ID) == nil {
					return r.await(&wait{call: call})
				}
				output, _ := j.Output(int64(in.Offset))
				return result{Text: j.standing() + "\n" + output}
			}
			child, err := ch.findChild(r.s, in.ID)
			switch {
			case err != nil:
				return refusal("%v", err)
			case in.Action == "read":
				return ch.readReport(child, in.Offset)
			case ch.tree.AwaitChild(ch.now, call.CallID, child.number()) == nil:
				return r.await(&wait{call: call})
			}
			return result{Text: fmt.Sprintf("There is nothing to wait for: %s is %s. A report that you have not seen comes as a message.", child.label(), ch.standing(child))}
		})
	}}, nil
}

func (j *job) standing() string {
	if j.ended {
		return fmt.Sprintf("%s: %s", j.label(), j.exit)
	}
	return j.label() + ": running"
}

func (ch *change) listJobs(s *session) result {
	var lines []string
	for _, j := range s.jobs {
		lines = append(lines, "- "+j.standing())
	}
	if roster := ch.roster(s.rules.Children(), delegate.State.Active); roster != "" {
		lines = append(lines, roster)
	}
	if lines == nil {
		return result{Text: "You have no background work."}
	}
	return result{Text: strings.Join(lines, "\n")}
}

// readReport pages through the uncut text of a child's last report. It shows nothing of a run in progress (B6).
func (ch *change) readReport(child *session, offset int) result {
	var full prompt.Report
	full.Earlier, full.Final = publicText(ch.read(child, child.Reported))
	text := full.Text()
	if text == "" {
		return result{Text: fmt.Sprintf("%s is %s, and has reported no text.", child.label(), ch.standing(child))}
	}
	rest := cut.Tail(text, max(len(text)-offset, 0))
	page := cut.Head(rest, prompt.MaxReport)
	res := result{Text: "The last report of " + child.label() + ":\n" + prompt.Quote(page)}
	if len(page) < len(rest) {
		res.Text += fmt.Sprintf("\n[Cut here. Read on from offset %d of %d.]", len(text)-len(rest)+len(page), len(text))
	}
	return res
}
