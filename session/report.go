package session

import (
	"cmp"
	"fmt"
	"slices"
	"strings"
	"time"

	"github.com/brood/brood/catalog"
	"github.com/brood/brood/session/delegate"
	"github.com/brood/brood/session/prompt"
	"github.com/brood/brood/session/transcript"
)

// deliver makes the report of a child's last run, and writes its receipt (R7).
// The caller records the report in the same change.
func (ch *change) deliver(s *session) *prompt.Report {
	s.Reported = span{s.Last.From, s.Entries}
	ch.touch(s)
	entries := ch.read(s, s.Reported)

	key := fmt.Sprintf("%s:run-%d", s.id, s.Last.Run)
	if last := lastReply(entries); last >= 0 {
		key = fmt.Sprintf("%s:entry-%d", s.id, s.Reported.From+last)
	}
	ch.batch.PutReceipt(key, ch.now)

	report := &prompt.Report{Handle: s.number().Handle(), Label: s.label(), Question: s.rules.Question, Facts: facts(s)}
	report.Earlier, report.Final = publicText(entries)
	if s.Ceiling.OutputSchema != nil && s.Last.Stop == stopEndTurn {
		// The value stands alone, without the tries that failed (R9).
		if value, err := catalog.CheckOutput(s.Ceiling.OutputSchema, report.Final); err == nil {
			report.Earlier, report.Final = "", value
		}
	}
	return report
}

// batchBytes bounds the reports that a session gets at once (R4). In a small
// window that is a byte for each token, or under a third of it.
func (s *session) batchBytes() int { return min(cmp.Or(s.Budget, prompt.MaxBatch), prompt.MaxBatch) }

// publicText splits what a run wrote into its final reply and all before it (R3).
func publicText(entries []*transcript.Entry) (earlier, final string) {
	var texts []string
	for _, e := range entries {
		if e.Kind == transcript.Reply {
			if text := strings.TrimSpace(e.Text()); text != "" && (texts == nil || !prompt.GivesUp(text)) {
				texts = append(texts, text)
			}
		}
	}
	if texts == nil {
		return "", ""
	}
	return strings.Join(texts[:len(texts)-1], "\n\n"), texts[len(texts)-1]
}

// facts are the host's account of a run; nothing in them is the child's word (R2, R4).
func facts(s *session) []string {
	last := &s.Last
	status := "Status: completed"
	if last.Stop != stopEndTurn {
		status = "Status: failed: " + prompt.Line(last.Error, 1000) + ". Any text below is partial; SendMessage resumes it."
	}
	lines := []string{status, fmt.Sprintf("Ran on %s for %s; %s.", s.Model, last.Took.Round(100*time.Millisecond), spent(last.Usage))}
	if len(last.Changed) > 0 {
		lines = append(lines, "Changed with Write or Edit: "+pathList(last.Changed))
	}
	if last.FailedCalls > 0 {
		lines = append(lines, fmt.Sprintf("Failed tool calls: %d", last.FailedCalls))
	}
	if last.Worktree != "" {
		lines = append(lines, last.Worktree)
	}
	return lines
}

// pathList joins paths on one line, and says when there are more than it shows.
func pathList(paths []string) string {
	shown := slices.Clone(paths[:min(len(paths), maxChanged-1)])
	for i, path := range shown {
		shown[i] = prompt.Line(path, 200)
	}
	if len(shown) < len(paths) {
		shown = append(shown, "and more")
	}
	return strings.Join(shown, ", ")
}

// spent words a usage. An unknown price is never shown as zero (C6).
func spent(u transcript.Usage) string {
	cost := fmt.Sprintf("$%.4f", u.Cost)
	if u.Unpriced {
		cost = "cost unknown"
	}
	return fmt.Sprintf("%d tokens in (%d%% from cache), %d out, %s", u.Input(), 100*u.CacheRead/max(u.Input(), 1), u.Output, cost)
}

// standing words a child's state for its parent's model (B3).
func (c *Conversation) standing(s *session) string {
	switch state := s.rules.State; {
	case s.rules.Closed:
		return "closed"
	case state == delegate.Queued:
		return fmt.Sprintf("queued (#%d)", c.tree.Place(s.number()))
	case state == delegate.Parked:
		return string(delegate.Running)
	default:
		return string(state)
	}
}

// roster lists those of a session's children that match, one a line (B5).
func (c *Conversation) roster(children []*delegate.Session, match func(delegate.State) bool) string {
	var lines []string
	for _, child := range children {
		if s := c.sessions[child.ID]; match(child.State) {
			lines = append(lines, "- "+s.label()+": "+c.standing(s))
		}
	}
	return strings.Join(lines, "\n")
}

// showRoster tells a session of its running and queued children, if it has any.
func (ch *change) showRoster(s *session) {
	if roster := ch.roster(s.rules.Children(), delegate.State.Active); roster != "" {
		ch.append(s, topical("Your agents at work:\n"+roster))
	}
}
