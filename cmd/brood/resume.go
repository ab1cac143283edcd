package main

import (
	"fmt"
	"strings"

	"mvdan.cc/sh/v3/syntax"

	"github.com/brood/brood/session"
	"github.com/brood/brood/session/permission"
)

// resume opens the conversation that --continue or --resume names.
func (h *host) resume(o runOptions) (*session.Conversation, error) {
	id, err := h.choose(o.resume)
	if err != nil {
		return nil, err
	}
	c, err := h.engine.Open(id, o.client)
	if err != nil {
		return nil, err
	}
	// The latest conversation may be an editor's, or last week's. Running unchecked takes the flag each time.
	if o.settings.Mode == "" && c.Snapshot(0).Settings.Mode == string(permission.Bypass) {
		o.settings.Mode = string(permission.Default)
	}
	// This also refuses a conversation that another process owns.
	return c, c.Configure(o.settings)
}

// recipient returns the session that --to names, or the root.
func recipient(c *session.Conversation, to string) (string, error) {
	if to == "" {
		return c.ID(), nil
	}
	var others strings.Builder
	for _, child := range c.Snapshot(0).Sessions[1:] {
		handle := fmt.Sprint("sub-", child.Number)
		if to == handle || to == child.ID {
			return child.ID, nil
		}
		fmt.Fprintf(&others, "\n  %s  %s", handle, child.Title)
	}
	if others.Len() == 0 {
		return "", fmt.Errorf("--to names a subagent, and conversation %s has none", c.ID())
	}
	return "", fmt.Errorf("conversation %s has no subagent %q. It has:%s", c.ID(), to, &others)
}

// again is the command that goes on with a conversation. It repeats the flags that last for one run.
func (o *runOptions) again(id string) string {
	words := []string{"brood run --resume", id}
	add := func(flag, value string) {
		if quoted, err := syntax.Quote(value, syntax.LangBash); err == nil && value != "" {
			words = append(words, flag, quoted)
		}
	}
	if o.settings.Mode == string(permission.Bypass) {
		add("--permission-mode", o.settings.Mode)
	}
	add("--allowedTools", strings.Join(o.client.Allow, ","))
	add("--disallowedTools", strings.Join(o.client.Deny, ","))
	add("--agents", o.agents)
	if o.client.Trust {
		words = append(words, "--trust")
	}
	return strings.Join(words, " ")
}
