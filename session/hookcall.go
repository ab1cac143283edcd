package session

import (
	"cmp"
	"context"
	"encoding/json"
	"errors"
	"slices"
	"strings"

	"github.com/brood/brood/session/hook"
	"github.com/brood/brood/session/permission"
	"github.com/brood/brood/session/tool"
	"github.com/brood/brood/session/transcript"
)

// raiseCall is raise for the events about a tool call.
func (r *run) raiseCall(ctx context.Context, event string, call transcript.Block, act *action, res result) hook.Outcome {
	if r.hooksFor(event) == nil {
		return hook.Outcome{}
	}
	e := hook.Event{
		Name: event, Tool: call.Name, CallID: call.CallID, Input: act.touches.Input, Error: r.models.Redact(res.Text),
		Response:  func() json.RawMessage { return []byte(r.models.Redact(string(hook.Encode(res.response(call.Name))))) },
		Satisfies: func(rule string) bool { return r.policy().Matches(rule, act.touches) },
	}
	if call.Name == "Read" || call.Name == "Write" || call.Name == "Edit" {
		e.Path = slices.Concat(act.touches.Reads, act.touches.Writes)[0]
	}
	return r.raise(ctx, e)
}

// response is a result as PostToolUse hooks see it.
func (res result) response(name string) any {
	switch {
	case res.fields != nil:
		return res.fields()
	case strings.HasPrefix(name, "mcp__"):
		return []tool.Fields{{"type": "text", "text": res.Text}}
	}
	return tool.Fields{"content": res.Text}
}

// preToolHooks lets hooks block a call, change its input, or answer for the person.
func (r *run) preToolHooks(ctx context.Context, call transcript.Block, act *action) error {
	if err := r.halted(); err != nil {
		return err
	}
	out := r.raiseCall(ctx, hook.PreToolUse, call, act, result{})
	if err := r.obey(hook.PreToolUse, out, call, act); err != nil {
		return err
	}
	act.touches.Hook, act.hookReason = out.Permission, out.Reason
	return nil
}

// permissionHooks reports whether a hook has said yes in the person's place; an error denies.
func (r *run) permissionHooks(ctx context.Context, call transcript.Block, act *action) (bool, error) {
	out := r.raiseCall(ctx, hook.PermissionRequest, call, act, result{})
	if out.Permission != permission.Allow {
		out.Input = nil
	}
	return out.Permission == permission.Allow, r.obey(hook.PermissionRequest, out, call, act)
}

// obey returns the hooks' refusal, or else makes act the call with their input, which is yet to be judged.
func (r *run) obey(event string, out hook.Outcome, call transcript.Block, act *action) error {
	if out.Blocked {
		return errors.New("A " + event + " hook blocked this call: " + out.Reason)
	}
	if err := r.halted(); err != nil || out.Input == nil {
		return err
	}
	call.Input = out.Input
	changed, err := r.prepare(call)
	if err != nil {
		return errors.New("a " + event + " hook changed the input, and then: " + err.Error())
	}
	*act = *changed
	return nil
}

// postToolHooks shows hooks a call's result, which they may replace.
func (r *run) postToolHooks(ctx context.Context, call transcript.Block, act *action, res result) result {
	if ctx.Err() != nil || r.hooksFor(hook.PostToolUse) == nil && r.hooksFor(hook.PostToolUseFailure) == nil {
		return res
	}
	if res.pending != nil {
		return result{pending: r.afterRecorded(ctx, call, act, res)}
	}
	if text := r.after(ctx, call, act, res); text != nil {
		res.Text, res.Images, res.Display = cmp.Or(*text, "(A hook removed the result.)"), nil, ""
	}
	if res.reread != nil {
		res.Text = strings.TrimSpace(res.Text + "\n" + res.reread())
	}
	return res
}

func (r *run) after(ctx context.Context, call transcript.Block, act *action, res result) (replacement *string) {
	event := hook.PostToolUse
	if res.IsError {
		event = hook.PostToolUseFailure
	}
	return r.raiseCall(ctx, event, call, act, res).Output
}

// afterRecorded is for a call that records its own result. The channel holds up the next step until hooks have seen that.
func (r *run) afterRecorded(ctx context.Context, call transcript.Block, act *action, res result) <-chan struct{} {
	seen := make(chan struct{})
	r.c.work.Go(func() {
		defer close(seen)
		select {
		case <-res.pending:
		case <-ctx.Done():
			return
		}
		b, ok := r.recordedResult(call.CallID)
		if res.Text, res.IsError = b.Text, b.IsError; ok && r.after(ctx, call, act, res) != nil {
			r.c.warn("A PostToolUse hook cannot replace the result of " + call.Name + ".")
		}
	})
	return seen
}

func (r *run) recordedResult(callID string) (transcript.Block, bool) {
	r.c.mu.Lock()
	defer r.c.mu.Unlock()
	for _, e := range slices.Backward(r.s.recent) {
		if e.Kind == transcript.Result && e.Blocks[0].CallID == callID {
			return e.Blocks[0], true
		}
	}
	return transcript.Block{}, false
}
