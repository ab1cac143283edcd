package main

import (
	"cmp"
	"fmt"
	"io"

	"github.com/brood/brood/cmd/brood/terminal"
	"github.com/brood/brood/rpc/protocol"
)

type object = map[string]any

// A jsonViewer writes --output-format json and stream-json, in the shapes that scripts for Claude Code read.
type jsonViewer struct {
	out, err io.Writer
	stream   bool

	id      string
	failed  error
	cards   map[string]protocol.Card
	results int
	// answer is the root's last reply without calls, until a result has carried it.
	answer *string
}

func (j *jsonViewer) WantsChildren() bool { return j.stream }

func (j *jsonViewer) write(kind string, line object) {
	line["type"], line["session_id"] = kind, j.id
	j.failed = cmp.Or(j.failed, terminal.WriteJSON(j.out, line))
}

func (j *jsonViewer) Show(f terminal.Frame) error {
	for _, n := range f.Notices {
		fmt.Fprintln(j.err, "brood:", terminal.Clean(n.Text))
	}
	if !j.stream {
		return nil
	}
	if j.cards == nil {
		j.id, j.cards = f.Sessions[0].ID, map[string]protocol.Card{}
		j.write("system", object{"subtype": "init", "cwd": f.Settings.Cwd, "model": f.Settings.Model, "permissionMode": f.Settings.Mode})
	}
	// A child's lines stand after the call that started it, and before the report that it sends.
	root, shown := f.New[j.id], false
	for _, e := range root {
		if e.Kind == protocol.Report && !shown {
			j.showChildren(f)
			shown = true
		}
		j.showRoot(f, e)
	}
	if !shown {
		j.showChildren(f)
	}
	if !f.Turn.Running && !f.Quiet {
		j.endTurn(f)
	}
	return j.failed
}

func (j *jsonViewer) showRoot(f terminal.Frame, e protocol.Entry) {
	if e.Kind != protocol.Note && e.Kind != protocol.Reply {
		j.endTurn(f)
	}
	j.showEntry(e, nil)
	if e.Kind == protocol.Reply {
		if j.answer = nil; len(e.Calls) == 0 {
			j.answer = &e.Text
		}
	}
}

// endTurn writes the result of a turn that is not the last.
func (j *jsonViewer) endTurn(f terminal.Frame) {
	if j.answer == nil {
		return
	}
	j.results++
	end := terminal.End{Took: f.Took, Spent: f.Spent, Turns: j.results}
	end.Outcome.Stop, end.Outcome.Text, j.answer = "end_turn", *j.answer, nil
	j.write("result", result(end))
}

func (j *jsonViewer) showChildren(f terminal.Frame) {
	for _, card := range f.Cards {
		was, known := j.cards[card.ID]
		j.cards[card.ID] = card
		task := func(subtype string) {
			j.write("system", object{
				"subtype": subtype, "task_id": card.ID, "tool_use_id": card.CallID, "description": card.Title,
				"status": taskStatus(card.State), "summary": card.Activity, "card": card,
			})
		}
		if !known {
			task("task_started")
		}
		for _, e := range f.New[card.ID] {
			j.showEntry(e, new(cmp.Or(card.CallID, card.ID)))
		}
		switch {
		case terminal.Ended(card) && (card.State != was.State || card.Entries != was.Entries):
			task("task_notification")
		case known && card.State != was.State:
			task("task_updated")
		case known && card.Activity != was.Activity:
			task("task_progress")
		}
	}
}

func taskStatus(s protocol.CardState) string {
	if s == protocol.Done {
		return "completed"
	}
	return string(s)
}

func (j *jsonViewer) showEntry(e protocol.Entry, parentCall *string) {
	role, content := "user", []object{}
	message := object{}
	switch e.Kind {
	case protocol.Note, protocol.Person:
		return
	case protocol.Result:
		content = append(content, object{"type": "tool_result", "tool_use_id": e.CallID, "content": e.Text, "is_error": e.IsError})
	case protocol.Reply:
		if role = "assistant"; e.Usage != nil {
			message["model"], message["usage"] = e.Model, tokens(*e.Usage)
		}
		if e.Reasoning != "" {
			content = append(content, object{"type": "thinking", "thinking": e.Reasoning})
		}
	}
	if e.Text != "" && e.Kind != protocol.Result {
		content = append(content, object{"type": "text", "text": e.Text})
	}
	for _, call := range e.Calls {
		content = append(content, object{"type": "tool_use", "id": call.ID, "name": call.Name, "input": call.Input})
	}
	message["role"], message["content"] = role, content
	j.write(role, object{"message": message, "parent_tool_use_id": parentCall})
}

func (j *jsonViewer) End(end terminal.End) error {
	j.id = end.ID
	j.write("result", result(end))
	return j.failed
}

func result(end terminal.End) object {
	problem := cmp.Or(end.Halted, end.Failure)
	if end.Interrupted {
		problem = "interrupted"
	}
	line := object{
		"subtype": "success", "is_error": problem != "", "result": end.Outcome.Text, "stop_reason": end.Outcome.Stop,
		"num_turns": end.Turns, "duration_ms": end.Took.Milliseconds(), "usage": tokens(end.Spent), "total_cost_usd": end.Spent.Cost,
	}
	if end.Spent.Unpriced {
		line["total_cost_usd"] = nil
	}
	if problem != "" {
		line["subtype"], line["errors"] = "error_during_execution", []string{problem}
	}
	return line
}

func tokens(u protocol.Usage) object {
	return object{
		"input_tokens": u.Uncached, "cache_read_input_tokens": u.CacheRead,
		"cache_creation_input_tokens": u.CacheWrite, "output_tokens": u.Output,
	}
}
