package session

import (
	"context"
	"encoding/json"

	"github.com/brood/brood/catalog"
	"github.com/brood/brood/session/permission"
	"github.com/brood/brood/session/transcript"
)

// hooks is a run's state for H1.
type hooks struct{}

// promptHooks runs UserPromptSubmit, without the lock, and returns context to add to the message.
func (c *Conversation) promptHooks(*catalog.Catalog, *session, string) ([]string, error) {
	return nil, nil
}

// startHooks runs SessionStart or SubagentStart.
func (r *run) startHooks(context.Context) error { return nil }

// preToolHooks returns the hooks' verdict, a replacement input or nil, and an error that blocks the call.
func (r *run) preToolHooks(context.Context, transcript.Block) (permission.Verdict, json.RawMessage, error) {
	return "", nil, nil
}

// permissionHooks reports whether a hook has answered in the person's place; an error denies.
func (r *run) permissionHooks(context.Context, transcript.Block) (bool, error) { return false, nil }

func (r *run) postToolHooks(_ context.Context, _ transcript.Block, res result) result { return res }

// stopHooks reports whether a hook makes the run go on.
func (r *run) stopHooks(context.Context, *transcript.Entry) (bool, error) { return false, nil }

func (r *run) preCompactHooks(context.Context, trigger, string) error { return nil }

func (c *Conversation) sessionEndHooks() {}
