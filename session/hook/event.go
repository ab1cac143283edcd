// Package hook runs command hooks with Claude Code's input, output and exit codes (H1).
package hook

import (
	"bytes"
	"cmp"
	"encoding/json"
)

// The events that Brood raises.
const (
	PreToolUse         = "PreToolUse"
	PermissionRequest  = "PermissionRequest"
	PostToolUse        = "PostToolUse"
	PostToolUseFailure = "PostToolUseFailure"
	UserPromptSubmit   = "UserPromptSubmit"
	SessionStart       = "SessionStart"
	SessionEnd         = "SessionEnd"
	Stop               = "Stop"
	SubagentStart      = "SubagentStart"
	SubagentStop       = "SubagentStop"
	PreCompact         = "PreCompact"
)

// MaxContinuations is how often in a row Stop or SubagentStop hooks may keep a session going.
const MaxContinuations = 8

// A Session says where an event happens.
type Session struct {
	// ID is the conversation's id, in a child too.
	ID, TranscriptPath string
	// Cwd is where hooks run, and ProjectDir is their CLAUDE_PROJECT_DIR. For a worktree child both lie in the worktree (W5).
	Cwd, ProjectDir string
	Mode, Model     string
	// AgentID is set in a child. An empty AgentType there means general-purpose.
	AgentID, AgentType, AgentTranscriptPath string
	// Env is the whole environment of hooks: the caller removes provider keys (P5).
	Env []string
}

// An Event is one occasion for hooks. Set Name, and the fields that belong to it.
type Event struct {
	Name string

	// Tool, Input and CallID describe the call, for the four events about one.
	Tool, CallID string
	Input        json.RawMessage
	// Satisfies tests the call against a hook's "if" rule: see permission.Policy.Matches.
	Satisfies func(rule string) bool
	// Path is the absolute path that the call's file_path stands for.
	Path string
	// Response gives the call's result, and is called only if a hook is due. Error is the text of its failure.
	Response func() json.RawMessage
	Error    string

	Prompt string
	// Cause is SessionStart's source, SessionEnd's reason or PreCompact's trigger.
	Cause string
	// Instructions are what the person added to /compact.
	Instructions string

	// LastMessage is the reply that a session stops on. Continued says that a hook has already kept it going.
	LastMessage string
	Continued   bool
	// Background describes the work that is still running when a session stops.
	Background []Task
}

// A Task is background work, as a Stop hook sees it.
type Task struct {
	ID          string `json:"id"`
	Type        string `json:"type"`
	Status      string `json:"status"`
	Description string `json:"description"`
}

// subject returns what matchers are tested against. Events with none ignore matchers.
func (e *Event) subject(agentType string) (string, bool) {
	switch e.Name {
	case UserPromptSubmit, Stop:
		return "", false
	case SubagentStart, SubagentStop:
		return agentType, true
	case SessionStart, SessionEnd, PreCompact:
		return e.Cause, true
	}
	return e.Tool, true
}

// stdin is the JSON that a hook reads.
func (e *Event) stdin(s *Session) []byte {
	in := map[string]any{"session_id": s.ID, "transcript_path": s.TranscriptPath, "cwd": s.Cwd, "hook_event_name": e.Name}
	for name, value := range map[string]string{"permission_mode": s.Mode, "model": s.Model, "agent_id": s.AgentID, "agent_type": s.AgentType, "tool_use_id": e.CallID} {
		if value != "" {
			in[name] = value
		}
	}
	if s.AgentID != "" {
		in["agent_type"] = cmp.Or(s.AgentType, "general-purpose")
	}
	if e.Tool != "" {
		in["tool_name"], in["tool_input"] = e.Tool, e.input()
	}
	switch e.Name {
	case PostToolUse:
		if e.Response != nil {
			in["tool_response"] = e.Response()
		}
	case PostToolUseFailure:
		in["error"] = e.Error
	case UserPromptSubmit:
		in["prompt"] = e.Prompt
	case SessionStart:
		in["source"] = e.Cause
	case SessionEnd:
		in["reason"] = e.Cause
	case PreCompact:
		in["trigger"], in["custom_instructions"] = e.Cause, e.Instructions
	case SubagentStop:
		in["agent_transcript_path"] = s.AgentTranscriptPath
		fallthrough
	case Stop:
		in["stop_hook_active"], in["last_assistant_message"] = e.Continued, e.LastMessage
		in["background_tasks"] = append([]Task{}, e.Background...)
	}
	return Encode(in)
}

// input spells a file tool's path in full, as hooks that guard paths expect.
func (e *Event) input() any {
	var fields map[string]json.RawMessage
	if e.Path == "" || json.Unmarshal(e.Input, &fields) != nil {
		return e.Input
	}
	fields["file_path"] = Encode(e.Path)
	return fields
}

// Encode leaves "&&" and ">" as they are, since hooks often grep their input. The value must be one that JSON can hold.
func Encode(value any) json.RawMessage {
	var out bytes.Buffer
	encoder := json.NewEncoder(&out)
	encoder.SetEscapeHTML(false)
	_ = encoder.Encode(value)
	return out.Bytes()
}
