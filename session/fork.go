package session

import (
	"maps"
	"strings"

	"github.com/brood/brood/session/prompt"
)

// forkLacks are the tools that stay in a fork's list and answer with an error (F4).
var forkLacks = [...]string{
	"Agent", "TaskStop", "AskUserQuestion", "ExitPlanMode", "UseTool",
	"Jobs", "list_worktrees", "review_worktree", "integrate_worktree",
}

// fork makes a child continue its parent's last request, byte for byte (F1 to F4).
func (ch *change) fork(r *run, s *session) {
	parent := r.s
	s.Fork.span = span{parent.Window, r.replyAt + 1}
	s.inherited = ch.read(parent, s.Fork.span)
	s.Prefix, s.Fixed, s.Told, s.Context = parent.Prefix, parent.Fixed, maps.Clone(parent.Told), parent.Context
	if len(r.remarks) > 0 {
		// Instructions that this step brought in will be told past the fork's history (H3).
		maps.DeleteFunc(s.Told, func(topic, _ string) bool { return strings.HasPrefix(topic, "file:") })
	}
	s.files = r.workspace.State()
	s.Ceiling.Memory, s.Ceiling.MemoryOnly = r.ceiling.Memory, r.ceiling.MemoryOnly
	s.Ceiling.Tools = maps.Clone(r.ceiling.Tools)
	for _, name := range forkLacks {
		delete(s.Ceiling.Tools, name)
	}
	if ch.broken != nil {
		return
	}
	for _, call := range s.inherited[len(s.inherited)-1].Calls() {
		ch.append(s, result{Text: prompt.Forked}.entry(call))
	}
}
