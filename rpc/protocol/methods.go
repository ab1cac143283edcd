// Package protocol holds the wire types that Brood adds to the Agent Client
// Protocol, and the table of every method that the sidecar speaks. The JSON
// Schema, the extension's types and the tables of docs/protocol.md are generated
// from it, comments included.
package protocol

//go:generate go run ./gen

import (
	acp "github.com/coder/acp-go-sdk"

	"github.com/brood/brood/worktree"
)

// Version grows when a type here changes in a way that breaks a client.
const Version = 1

// Error codes beyond those of JSON-RPC. Brood's own lie outside the ranges that ACP reserves.
const (
	CodeCancelled = -32800 // the request was cancelled
	CodeBusy      = -31001 // too many requests are in progress; try again
	CodeNotFound  = -32002 // nothing has the id given
	CodeOwned     = -31010 // another process owns the conversation; its data is an Owned
	CodeRefused   = -31011 // understood and not done; the message says why, and a worktree's has a Refusal as data
)

// Owned is the `data` of error -31010.
type Owned struct {
	// Owner is the id of the process that owns the conversation.
	Owner int `json:"owner"`
}

// Empty is a value with no fields.
type Empty struct{}

// A Method is one row of the protocol.
type Method struct {
	Name string
	// Params and Result are zero values of their types. A notification has no Result.
	Params, Result any
	Doc            string
}

// ToAgent lists what a client may send.
func ToAgent() []Method {
	return append([]Method{
		{"initialize", acp.InitializeRequest{}, acp.InitializeResponse{}, "Exchanges capabilities. It comes first."},
		{"session/new", acp.NewSessionRequest{}, acp.NewSessionResponse{}, "Starts a conversation."},
		{"session/load", acp.LoadSessionRequest{}, acp.LoadSessionResponse{}, "Opens a conversation and replays it, children included."},
		{"session/resume", acp.ResumeSessionRequest{}, acp.ResumeSessionResponse{}, "Opens a conversation with its cards and state, and no replay."},
		{"session/list", acp.ListSessionsRequest{}, acp.ListSessionsResponse{}, "Pages through conversations, newest first."},
		{"session/close", acp.CloseSessionRequest{}, acp.CloseSessionResponse{}, "Stops a conversation's work and releases it."},
		{"session/delete", acp.DeleteSessionRequest{}, acp.DeleteSessionResponse{}, "Deletes a conversation."},
		{"session/prompt", acp.PromptRequest{}, acp.PromptResponse{}, "Sends a message, and answers when the turn that read it ends."},
		{"session/cancel", acp.CancelNotification{}, nil, "Stops the conversation or, given a child's id, that child."},
		{"session/set_mode", acp.SetSessionModeRequest{}, acp.SetSessionModeResponse{}, "Sets the permission mode."},
		{"session/set_config_option", acp.SetSessionConfigOptionRequest{}, acp.SetSessionConfigOptionResponse{}, "Sets `agent`, `model`, `effort` or `mode`."},
		{"session/set_title", TitleParams{}, TitleResult{}, "Renames a conversation."},
		{"$/cancel_request", CancelParams{}, nil, "Cancels a request."},
		{"$/cancelRequest", LSPCancelParams{}, nil, "The same, as `vscode-jsonrpc` spells it."},
		{"_session/steering", SendParams{}, SendResult{}, "Sends a message to the root, idle or running, and answers once it is stored."},
		{"_brood/child/send", SendParams{}, SendResult{}, "The same for a child."},
		{"_brood/recall", RecallParams{}, Empty{}, "Takes back a message that has not been read."},
		{"_brood/stop", StopParams{}, Empty{}, "Stops a child, a job or everything, and answers once its processes are gone."},
		{"_brood/child/close", ChildParams{}, Empty{}, "Closes a child for good."},
		{"_brood/snapshot", SessionParams{}, Snapshot{}, "Returns all that the notifications so far add up to."},
		{"_brood/transcript", TranscriptParams{}, TranscriptResult{}, "Returns one page of the root's or a child's history."},
		{"_brood/cache", SessionParams{}, CacheResult{}, "Returns each request's tokens and cost, and why any missed the prompt cache."},
		{"_brood/agents/list", FolderParams{}, AgentsResult{}, "Returns a folder's agents and diagnostics."},
		{"_brood/agents/configure", ConfigureAgentParams{}, AgentsResult{}, "Replaces the person's settings for one agent."},
		{"_brood/models", FolderParams{}, ModelsResult{}, "Lists providers, connected or not, and models with their aliases and prices."},
		{"_brood/trust", TrustParams{}, TrustResult{}, "Reads or sets the stored trust of a folder."},
	}, worktreeMethods()...)
}

// ToClient lists what the sidecar may send.
func ToClient() []Method {
	return []Method{
		{"session/update", acp.SessionNotification{}, nil, "Text, tool calls, cards, plans, usage and notices."},
		{"session/request_permission", acp.RequestPermissionRequest{}, acp.RequestPermissionResponse{}, "Asks about a call, a plan or the spend limit."},
		{"elicitation/create", acp.CreateElicitationRequest{}, acp.CreateElicitationResponse{}, "Asks the questions of `AskUserQuestion`."},
		{"$/cancel_request", CancelParams{}, nil, "Withdraws a request."},
		{"_brood/state", StateParams{}, nil, "The conversation's state has changed."},
		{"_brood/turn", TurnParams{}, nil, "A turn of the root has begun or ended, also one that a report opened."},
		{"_brood/reports", ReportsParams{}, nil, "The number of held reports has changed."},
		{"_brood/worktree/changed", SessionParams{}, nil, "A worktree of the conversation may have changed."},
		{"_brood/agents/changed", FolderParams{}, nil, "The catalog of a folder that was listed has changed."},
		{"_brood/tool/call", ToolCallParams{}, ToolCallResult{}, "Runs a tool that the client registered."},
	}
}

// Others lists the types that no method names: the values of `_meta.brood`, and error data.
func Others() []any {
	return []any{ClientMeta{}, AgentMeta{}, OpenMeta{}, UpdateMeta{}, AskMeta{}, AnswerMeta{}, Owned{}, worktree.Refusal{}}
}
