// Package mcptest is an MCP server for tests, over HTTP or as the test binary run again.
package mcptest

import (
	"context"
	"encoding/json"
	"fmt"
	"net/http"
	"os"
	"strconv"
	"strings"
	"syscall"
	"time"

	sdk "github.com/modelcontextprotocol/go-sdk/mcp"
	"github.com/tidwall/gjson"
)

// Instructions are what the server says about its use.
const Instructions = "Echo before you peek."

// Add gives a server a tool that answers with text.
func Add(s *sdk.Server, name string, answer func(ctx context.Context, text string) string) {
	tool := &sdk.Tool{
		Name: name, Description: "The " + name + " tool.", InputSchema: json.RawMessage(`{"type": "object", "properties": {"text": {"type": "string"}}}`),
		Annotations: &sdk.ToolAnnotations{ReadOnlyHint: name == "peek"},
	}
	s.AddTool(tool, func(ctx context.Context, r *sdk.CallToolRequest) (*sdk.CallToolResult, error) {
		text := answer(ctx, gjson.GetBytes(r.Params.Arguments, "text").Str)
		return &sdk.CallToolResult{Content: []sdk.Content{&sdk.TextContent{Text: text}}}, nil
	})
}

// New returns a server with two tools: echo, and peek, which says that it only reads.
func New() *sdk.Server {
	s := sdk.NewServer(&sdk.Implementation{Name: "test", Version: "1"}, &sdk.ServerOptions{Instructions: Instructions})
	Add(s, "echo", func(_ context.Context, text string) string { return "echo: " + text })
	Add(s, "peek", func(context.Context, string) string { return "peeked" })
	return s
}

// Handler serves s over streamable HTTP.
func Handler(s *sdk.Server) http.Handler {
	return sdk.NewStreamableHTTPHandler(func(*http.Request) *sdk.Server { return s }, nil)
}

const logVariable, gateVariable = "MCPTEST_LOG", "MCPTEST_GATE"

// Program returns the command and environment of a stdio server, which also has the tools env, cwd
// and crash. Each start adds its process id to the file log. If gate is set, it says nothing until
// that file exists. The test binary must call ServeIfAsked first.
func Program(log, gate string) (command string, env map[string]string) {
	command, _ = os.Executable()
	return command, map[string]string{logVariable: log, gateVariable: gate, "GORACE": "atexit_sleep_ms=0"}
}

// ServeIfAsked does not return in a process that was started as a Program.
func ServeIfAsked() {
	log, err := os.OpenFile(os.Getenv(logVariable), os.O_WRONLY|os.O_CREATE|os.O_APPEND, 0o600)
	if err != nil {
		return
	}
	fmt.Fprintln(log, os.Getpid())
	fmt.Println("A banner, as servers print them.")
	for gate := os.Getenv(gateVariable); gate != ""; time.Sleep(5 * time.Millisecond) {
		if _, err := os.Stat(gate); err == nil {
			break
		}
	}
	s := New()
	Add(s, "env", func(_ context.Context, name string) string {
		return fmt.Sprintf("%s has %d bytes", name, len(os.Getenv(name)))
	})
	Add(s, "cwd", func(context.Context, string) string {
		dir, _ := os.Getwd()
		return dir
	})
	Add(s, "crash", func(context.Context, string) string {
		os.Exit(1)
		return ""
	})
	_ = s.Run(context.Background(), &sdk.StdioTransport{})
	os.Exit(0)
}

// Starts counts the process ids in a log, and those of them that are still running.
func Starts(log string) (started, alive int) {
	text, _ := os.ReadFile(log)
	for _, field := range strings.Fields(string(text)) {
		started++
		pid, _ := strconv.Atoi(field)
		if p, err := os.FindProcess(pid); err == nil && p.Signal(syscall.Signal(0)) == nil {
			alive++
		}
	}
	return started, alive
}
