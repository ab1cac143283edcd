package hook

import (
	"cmp"
	"encoding/json"
	"fmt"
	"strings"

	"github.com/tidwall/gjson"

	"github.com/brood/brood/catalog"
	"github.com/brood/brood/session/permission"
)

// An Outcome is what an event's hooks said together. The zero value means "go on".
type Outcome struct {
	// Blocked refuses the call, the prompt or the compaction, or keeps a stopping
	// session going. Reason says why: to the model, or for a prompt or compaction to the person.
	Blocked bool
	Reason  string
	// Permission is Allow or Ask from PreToolUse, for permission.Call.Hook, or Allow from PermissionRequest.
	Permission permission.Verdict
	// Input, if set, replaces the call's input, which must then be judged afresh.
	Input json.RawMessage
	// Output, if set, replaces the text of the call's result.
	Output *string
	// Context is text for the model. After a call it holds hooks' objections too.
	Context string
	// Halt, if set, ends the turn, and tells the person why.
	Halt string
	// Notices are for the person: hooks that failed, and their system messages.
	Notices []string
	// Env holds the NAME=value entries that SessionStart hooks set for later commands.
	Env []string
}

// maxText bounds, in characters, each text that a hook contributes.
const maxText = 10_000

// A reply is how one hook ended.
type reply struct {
	code           int
	stdout, stderr string
	// err is set if it could not start, or ran out of time.
	err error
	env []string
}

func (o *Outcome) add(h *catalog.Hook, r reply) {
	o.Env = append(o.Env, r.env...)
	stdout := strings.TrimSpace(strings.TrimPrefix(r.stdout, "\ufeff"))
	isJSON := strings.HasPrefix(stdout, "{")
	switch {
	case r.err != nil:
		o.failed(h, r.err.Error())
		return
	case r.code == 2:
		o.block(h, cmp.Or(bounded(r.stderr), gjson.Get(stdout, "reason").Str), h.Event == PermissionRequest)
	case r.code != 0:
		o.failed(h, strings.TrimSpace(fmt.Sprintf("it exited with code %d. %s", r.code, bounded(r.stderr))))
	}
	switch {
	case isJSON && gjson.Valid(stdout):
		o.addJSON(h, gjson.Parse(stdout))
	case r.code == 0 && (h.Event == UserPromptSubmit || h.Event == SessionStart):
		appendText(&o.Context, bounded(stdout))
	case isJSON && r.code == 0:
		o.failed(h, "its output starts with { but is not valid JSON")
	}
}

func (o *Outcome) failed(h *catalog.Hook, why string) {
	text := describe(h) + " failed: " + why
	o.Notices = append(o.Notices, text)
	if h.BlockOnFailure && h.Event != SessionStart && h.Event != SessionEnd && h.Event != SubagentStart {
		o.block(h, text, false)
	}
}

// block takes a hook's objection, which means something different for each event.
func (o *Outcome) block(h *catalog.Hook, reason string, ignored bool) {
	reason = cmp.Or(bounded(reason), describe(h)+" objected and gave no reason.")
	switch {
	case ignored || h.Event == SessionStart || h.Event == SessionEnd || h.Event == SubagentStart:
		o.Notices = append(o.Notices, h.Event+" hook: "+reason)
	case h.Event == PostToolUse || h.Event == PostToolUseFailure:
		appendText(&o.Context, reason)
	default:
		o.Blocked = true
		if !strings.Contains(o.Reason, reason) {
			appendText(&o.Reason, reason)
		}
	}
}

func (o *Outcome) addJSON(h *catalog.Hook, v gjson.Result) {
	if v.Get("continue").Type == gjson.False {
		o.Halt = cmp.Or(bounded(v.Get("stopReason").Str), describe(h)+" ended the turn.")
	}
	if message := bounded(v.Get("systemMessage").Str); message != "" {
		o.Notices = append(o.Notices, message)
	}
	if v.Get("decision").Str == "block" {
		o.block(h, v.Get("reason").Str, false)
	}
	specific := v.Get("hookSpecificOutput")
	if named := specific.Get("hookEventName").Str; named != "" && named != h.Event && (named != Stop || h.Event != SubagentStop) {
		o.failed(h, "its hookSpecificOutput is for "+bounded(named))
		return
	}
	context := bounded(specific.Get("additionalContext").Str)
	switch h.Event {
	case PreToolUse:
		o.decide(h, cmp.Or(specific.Get("permissionDecision").Str, v.Get("decision").Str), specific.Get("permissionDecisionReason").Str)
		o.replaceInput(specific.Get("updatedInput"))
	case PermissionRequest:
		o.decide(h, specific.Get("decision.behavior").Str, specific.Get("decision.message").Str)
		o.replaceInput(specific.Get("decision.updatedInput"))
	case PostToolUse:
		o.replaceOutput(specific.Get("updatedMCPToolOutput"))
		o.replaceOutput(specific.Get("updatedToolOutput"))
	case Stop, SubagentStop:
		if context != "" {
			o.block(h, context, false)
		}
		return
	}
	appendText(&o.Context, context)
}

// decide keeps the strictest answer. "defer" waits for the person, as "ask" does.
func (o *Outcome) decide(h *catalog.Hook, decision, reason string) {
	switch decision {
	case "", "block":
	case "deny":
		o.block(h, reason, false)
	case "ask", "defer":
		o.Permission = permission.Ask
		appendText(&o.Reason, bounded(reason))
	case "allow", "approve":
		o.Permission = cmp.Or(o.Permission, permission.Allow)
	default:
		o.failed(h, fmt.Sprintf("its decision %q is none of allow, ask and deny", bounded(decision)))
	}
}

func (o *Outcome) replaceInput(v gjson.Result) {
	if v.IsObject() {
		o.Input = json.RawMessage(v.Raw)
	}
}

// replaceOutput takes a string, or a changed copy of the tool_response that the hook was given.
func (o *Outcome) replaceOutput(v gjson.Result) {
	if !v.Exists() || v.Type == gjson.Null {
		return
	}
	var parts []string
	for _, path := range []string{"#.text", "stdout", "stderr", "file.content", "content", "result", "filenames"} {
		for _, part := range v.Get(path).Array() {
			parts = append(parts, part.String())
		}
	}
	if parts == nil {
		parts = []string{v.String()}
	}
	text := truncate(strings.Trim(strings.Join(parts, "\n"), "\n"), 10*maxText)
	o.Output = &text
}

func appendText(to *string, text string) {
	if *to != "" && text != "" {
		*to += "\n\n"
	}
	*to += text
}

func bounded(text string) string { return truncate(strings.TrimSpace(text), maxText) }

func truncate(text string, most int) string {
	characters := []rune(text)
	if len(characters) <= most {
		return string(characters)
	}
	return fmt.Sprintf("%s… [cut at %d characters]", string(characters[:most]), most)
}

func describe(h *catalog.Hook) string {
	return fmt.Sprintf("The %s hook `%s`", h.Event, truncate(h.Command, 200))
}
