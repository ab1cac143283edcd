package session

import (
	"context"
	"errors"
	"fmt"
	"strings"

	"github.com/brood/brood/session/delegate"
	"github.com/brood/brood/session/prompt"
	"github.com/brood/brood/session/transcript"
)

// maxAgentMessage bounds one SendMessage, as R4 bounds a report.
const maxAgentMessage = prompt.MaxReport

func (r *run) prepareSendMessage(call transcript.Block) (*action, error) {
	var in struct {
		To             string  `json:"to"`
		Message        string  `json:"message"`
		Summary        string  `json:"summary"`
		NotifyWhenIdle ignored `json:"notify_when_idle"`
	}
	if err := decode(call, &in, "to", "message"); err != nil {
		return nil, err
	}
	if strings.TrimSpace(in.Message) == "" {
		return nil, errors.New(`invalid input for SendMessage: "message" is empty`)
	}
	if len(in.Message) > maxAgentMessage {
		return nil, fmt.Errorf("the message is longer than %d bytes; shorten it, or put the bulk in a file and send its path", maxAgentMessage)
	}
	_, hasChildren := r.ceiling.Tools["Agent"]
	return &action{run: func(context.Context) result {
		return r.within(call, func(ch *change) result {
			toMain := strings.EqualFold(strings.TrimSpace(in.To), delegate.Main)
			switch {
			case r.s.rules.State != delegate.Running:
				return refusal(prompt.CallStopped)
			case toMain && r.s.isRoot():
				return refusal(`You are main. To answer the person, just reply.`)
			case toMain:
				return ch.messageParent(r.s, in.Message)
			case !r.s.isRoot() && !hasChildren:
				return refusal(`You can message only "main", the agent that started you.`)
			}
			child, err := ch.findChild(r.s, in.To)
			if err != nil {
				return refusal("%v", err)
			}
			return ch.messageChild(child, in.Message)
		})
	}}, nil
}

func (ch *change) messageParent(s *session, text string) result {
	id, err := ch.tree.SendMain(ch.now, s.number())
	if err != nil {
		return refusal("Not sent to main: %v.", err)
	}
	e := transcript.New(transcript.Message, prompt.FromChild(s.label(), text))
	e.Display, e.Peers = text, []string{s.id}
	ch.post(id, &letter{Entry: e})
	return result{Text: "Sent to main. Work on, or end your turn if you need its answer first.", Display: "Sent.", Peers: []string{ch.parent(s).id}}
}

func (ch *change) messageChild(child *session, text string) result {
	res := result{Peers: []string{child.id}}
	wasActive := child.rules.State.Active()
	id, err := ch.tree.Send(ch.now, child.number())
	if err != nil {
		res.Text, res.IsError = fmt.Sprintf("Not sent to %s: %v.", child.label(), err), true
		return res
	}
	e := transcript.New(transcript.Message, prompt.FromParent(text))
	e.Display, e.Peers = text, []string{ch.parent(child).id}
	ch.post(id, &letter{Entry: e})

	next := "It runs again with all that it knew, and its report will wake you."
	res.Display = "Sent. The agent reports again when it has dealt with it."
	switch {
	case child.rules.Halted:
		next = "It has been woken as often as is allowed until the person writes, so your message is kept and will go with the next one after that. No report is coming now."
		res.Display = "Kept until you write: this agent has been woken too many times in a row."
	case wasActive:
		next = "It reads this before its next step, and its report will wake you."
	}
	res.Text = fmt.Sprintf("Sent to %s: %s. %s Spent so far: %s.", child.label(), ch.standing(child), next, spent(child.Usage))
	return res
}

// findChild returns the one child that ref names, and never guesses between two (T2).
func (c *Conversation) findChild(parent *session, ref string) (*session, error) {
	found := c.tree.Find(parent.number(), ref, c.sessionID)
	all := func(delegate.State) bool { return true }
	ref = prompt.Line(ref, maxTitle)
	switch {
	case len(found) == 1:
		return c.sessions[found[0].ID], nil
	case len(found) > 1:
		return nil, fmt.Errorf("%q matches %d agents. Use an id:\n%s", ref, len(found), c.roster(found, all))
	case len(parent.rules.Children()) == 0:
		return nil, fmt.Errorf("nothing matches %q: you have started no agents", ref)
	}
	return nil, fmt.Errorf("nothing matches %q. Your agents are:\n%s", ref, c.roster(parent.rules.Children(), all))
}
