package rpc

import (
	"context"
	"encoding/json"
	"errors"
	"fmt"

	acp "github.com/coder/acp-go-sdk"

	"github.com/brood/brood/rpc/protocol"
	"github.com/brood/brood/session"
)

// clientOf gathers what the client brings to a conversation that it opens.
func (s *server) clientOf(m acp.Meta, servers []acp.McpServer) (session.Client, error) {
	var open protocol.OpenMeta
	if err := readMeta(m, &open); err != nil {
		return session.Client{}, err
	}
	client := session.Client{NoQuestions: !s.client.Load().forms, Trust: open.Trust, Restricted: open.Restricted, Agents: open.Agents}
	for _, t := range open.Tools {
		if t.Name == "" || len(t.InputSchema) == 0 || t.InputSchema[0] != '{' {
			return client, invalid("the client's tool %q needs a name, and an object as inputSchema", t.Name)
		}
		client.Tools = append(client.Tools, session.ClientTool{
			Name: t.Name, Description: t.Description, Schema: t.InputSchema, ReadOnly: t.ReadOnly,
			Call: func(ctx context.Context, conversation, caller string, input json.RawMessage) (string, error) {
				return s.callTool(ctx, protocol.ToolCallParams{SessionID: conversation, CallerID: caller, Name: t.Name, Input: input})
			},
		})
	}
	var err error
	client.MCPServers, err = mcpServers(servers)
	return client, err
}

// callTool returns when ctx ends, even if a stalled client blocks the write (I6).
func (s *server) callTool(ctx context.Context, p protocol.ToolCallParams) (string, error) {
	var result protocol.ToolCallResult
	done := make(chan error, 1)
	go func() { done <- s.call("_brood/tool/call", p)(ctx, &result) }()
	select {
	case <-ctx.Done():
		return "", ctx.Err()
	case err := <-done:
		if err != nil {
			return "", fmt.Errorf("the editor could not run %s: %s", p.Name, wireError(err).Message)
		}
	}
	if result.IsError {
		return "", errors.New(result.Text)
	}
	return result.Text, nil
}

// mcpServers rewrites ACP's list as the "mcpServers" object of .mcp.json.
func mcpServers(servers []acp.McpServer) (json.RawMessage, error) {
	if len(servers) == 0 {
		return nil, nil
	}
	all := map[string]any{}
	for _, server := range servers {
		pairs := map[string]string{}
		switch {
		case server.Stdio != nil:
			for _, v := range server.Stdio.Env {
				pairs[v.Name] = v.Value
			}
			all[server.Stdio.Name] = map[string]any{"command": server.Stdio.Command, "args": server.Stdio.Args, "env": pairs}
		case server.Http != nil:
			for _, h := range server.Http.Headers {
				pairs[h.Name] = h.Value
			}
			all[server.Http.Name] = map[string]any{"type": "http", "url": server.Http.Url, "headers": pairs}
		default:
			return nil, invalid("mcpServers may use stdio or http, and no other transport")
		}
	}
	return json.Marshal(all)
}
