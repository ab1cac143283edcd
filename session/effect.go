package session

import (
	"fmt"
	"strings"

	"github.com/brood/brood/session/delegate"
	"github.com/brood/brood/session/prompt"
	"github.com/brood/brood/session/transcript"
)

// follow takes up what the rules have decided, in the same transaction.
func (ch *change) follow() {
	for ready := ch.tree.Ready(); len(ready.Changed)+len(ready.Effects) > 0; ready = ch.tree.Ready() {
		for _, s := range ready.Changed {
			ch.touch(ch.sessions[s.ID])
		}
		for _, effect := range ready.Effects {
			ch.carryOut(effect)
		}
	}
}

func (ch *change) carryOut(effect delegate.Effect) {
	switch e := effect.(type) {
	case delegate.Start:
		ch.start(ch.sessions[e.Session], e.Run, e.Mail)
	case delegate.Resume:
		r := ch.sessions[e.Session].run
		ch.admit(r, e.Mail)
		ch.then(func() { r.resume <- len(e.Mail) > 0 })
	case delegate.Cancel:
		r := ch.sessions[e.Session].run
		ch.then(func() { r.cancel(errStopped) })
	case delegate.Report:
		report := ch.deliver(ch.sessions[e.Child])
		report.Trim()
		ch.post(e.Message, &letter{Report: report})
	case delegate.Return:
		ch.endWait(e)
	case delegate.Dismiss:
		ch.dismiss(ch.sessions[e.Session], e.Mail)
	}
}

// admit moves mail into a transcript: messages in order, then all reports as one entry (R5, R6).
func (ch *change) admit(r *run, mail []delegate.Message) {
	var reports []*prompt.Report
	var reporters []string
	for _, m := range mail {
		l := ch.unpost(m.ID)
		if l.Report != nil {
			reports, reporters = append(reports, l.Report), append(reporters, ch.sessionID(m.From))
			continue
		}
		if l.Command != nil {
			r.command = l.Command
		}
		if done, ok := ch.senders[m.ID]; ok {
			delete(ch.senders, m.ID)
			r.senders = append(r.senders, done)
		}
		l.Entry.MessageID = m.ID
		ch.append(r.s, l.Entry)
	}
	if reports != nil {
		e := transcript.New(transcript.Report, prompt.Batch(reports, r.s.batchBytes()))
		e.Peers = reporters
		ch.append(r.s, e)
	}
}

// dismiss drops mail that will never be read, and tells its senders (T8).
func (ch *change) dismiss(s *session, mail []delegate.Message) {
	var unread []string
	for _, m := range mail {
		l := ch.unpost(m.ID)
		switch m.Kind {
		case delegate.Task, delegate.FromParent:
			unread = append(unread, fmt.Sprintf("%q", prompt.Line(shown(l.Entry), maxTitle)))
		case delegate.FromPerson, delegate.Command:
			ch.cancelSender(m.ID)
			ch.then(func() { ch.notify(s, false, "This message was never read: "+shown(l.Entry)) })
		}
	}
	if parent := ch.parent(s); unread != nil && !parent.rules.Closed {
		text := "The person closed " + s.label() + ". It never read these messages of yours: " + strings.Join(unread, ", ")
		ch.leaveNote(parent, text)
	}
}

// leaveNote posts a note that is not worth a turn, and goes with the session's next request.
func (ch *change) leaveNote(s *session, text string) {
	ch.post(ch.tree.Remark(ch.now, s.number()), &letter{Entry: note(text)})
}

// shown is an entry's text as the person sees it.
func shown(e *transcript.Entry) string {
	if e.Display != "" {
		return e.Display
	}
	return e.Text()
}

func note(text string) *transcript.Entry { return transcript.New(transcript.Note, prompt.Note(text)) }
