package mcp_test

import (
	"bytes"
	"context"
	"encoding/json"
	"fmt"
	"image"
	"image/png"
	"slices"
	"strings"
	"testing"

	sdk "github.com/modelcontextprotocol/go-sdk/mcp"

	"github.com/brood/brood/session/mcp/mcptest"
)

func TestLimitOfAServersTools(t *testing.T) {
	server := mcptest.New() // It has two.
	add := func(n int) { mcptest.Add(server, fmt.Sprint("t", n), nil) }
	for n := range 1998 {
		add(n)
	}
	if _, status := connect(t, remote(t, mcptest.Handler(server))); len(status.Tools) != 2000 {
		t.Errorf("it has %d tools: %v", len(status.Tools), status.Err)
	}
	add(1998)
	if _, status := connect(t, remote(t, mcptest.Handler(server))); !strings.Contains(fmt.Sprint(status.Err), "more than 2000 tools") {
		t.Errorf("it has %d tools: %v", len(status.Tools), status.Err)
	}
}

func TestLimitsOfDescriptionsAndResults(t *testing.T) {
	var picture bytes.Buffer
	_ = png.Encode(&picture, image.NewGray(image.Rect(0, 0, 9, 9)))
	server := mcptest.New()
	for name, content := range map[string][]sdk.Content{
		"many": slices.Repeat([]sdk.Content{&sdk.ImageContent{MIMEType: "image/png", Data: picture.Bytes()}}, 9),
		"vast": {&sdk.TextContent{Text: strings.Repeat("x", 32<<20)}},
	} {
		tool := &sdk.Tool{Name: name, Description: strings.Repeat("d", 4<<10) + "!", InputSchema: json.RawMessage(`{"type":"object"}`)}
		server.AddTool(tool, func(context.Context, *sdk.CallToolRequest) (*sdk.CallToolResult, error) {
			return &sdk.CallToolResult{Content: content}, nil
		})
	}
	lease, status := connect(t, remote(t, mcptest.Handler(server)))
	for _, tool := range status.Tools {
		if strings.Contains(tool.Description, "d!") {
			t.Errorf("the description of %s is not cut", tool.Name)
		}
	}
	if got := lease.Call(t.Context(), "mcp__s__many", json.RawMessage(`{}`)); len(got.Images) != 8 {
		t.Errorf("nine images gave %d, and %q", len(got.Images), got.Text)
	}
	if got := lease.Call(t.Context(), "mcp__s__vast", json.RawMessage(`{}`)); !got.IsError {
		t.Errorf("a message past the limit gave %.200q", got.Text)
	}
}

func TestLimitOfACallsTime(t *testing.T) {
	server := mcptest.New()
	mcptest.Add(server, "silent", func(context.Context, string) string {
		<-t.Context().Done()
		return ""
	})
	lease, _ := connect(t, remote(t, mcptest.Handler(server)), "MCP_TOOL_TIMEOUT=200")
	call(t, lease, "silent", "did not answer within 200ms")
}
