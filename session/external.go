package session

import (
	"context"
	"errors"

	"github.com/brood/brood/catalog"
	"github.com/brood/brood/session/provider"
	"github.com/brood/brood/session/transcript"
)

// shared, external and servers are the MCP state of the engine, a conversation and a run (H2).
type (
	shared   struct{}
	external struct{}
	servers  struct{}
)

func (*shared) close()   {}
func (*external) close() {}

// connectServers starts the conversation's servers in the background.
func (c *Conversation) connectServers(*catalog.Catalog) {}

func (r *run) connectOwnServers(context.Context) error { return nil }
func (r *run) releaseOwnServers()                      {}

// externalTools returns the MCP and client tools for a new session, and their fingerprints (H6).
func (r *run) externalTools(context.Context) ([]provider.Tool, map[string]string) { return nil, nil }

// externalTopics announces tools that have appeared since the prefix was fixed (C1). It is called at every step.
func (r *run) externalTopics() []topic { return nil }

// externalReads reports whether a tool may run beside other reads (S8).
func (r *run) externalReads(string) bool { return false }

// resolveLateTool returns the call that a UseTool call stands for.
func (r *run) resolveLateTool(call transcript.Block) (transcript.Block, error) {
	return call, errors.New("no tool has been announced")
}

func (r *run) prepareExternal(transcript.Block) (*action, error) {
	return nil, errors.New("this tool is not connected")
}
