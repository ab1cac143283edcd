package session

import (
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"slices"
	"strings"
	"sync"

	"github.com/tidwall/gjson"

	"github.com/brood/brood/catalog"
	"github.com/brood/brood/session/mcp"
	"github.com/brood/brood/session/permission"
	"github.com/brood/brood/session/prompt"
	"github.com/brood/brood/session/provider"
	"github.com/brood/brood/session/tool"
	"github.com/brood/brood/session/transcript"
)

// check says what is wrong with what a client brings, so that it is refused before any provider sees it.
func (client *Client) check() error {
	problems := []error{catalog.CheckClient(client.Agents, client.MCPServers)}
	seen := map[string]bool{}
	for _, t := range client.Tools {
		why := ""
		switch {
		case !validName().MatchString(t.Name):
			why = `its name takes up to 64 letters, digits, "-" and "_", and starts with a letter or digit`
		case isOwnTool(t.Name) || t.Name == "Task" || seen[t.Name]:
			why = "another tool has that name"
		case !json.Valid(t.Schema) || !gjson.ParseBytes(t.Schema).IsObject():
			why = "its schema is not a JSON object"
		}
		if seen[t.Name] = true; why != "" {
			problems = append(problems, fmt.Errorf("the client's tool %q cannot be used: %s", prompt.Line(t.Name, maxTitle), why))
		}
	}
	return errors.Join(problems...)
}

const useTool = "UseTool"

func isOwnTool(name string) bool { return slices.Contains(OwnTools(), name) }

// OwnTools returns the names of all of Brood's tools. The caller does not change them.
var OwnTools = sync.OnceValue(func() (names []string) {
	for _, t := range tool.All() {
		names = append(names, t.Name)
	}
	for _, t := range append(prompt.WorktreeTools(), prompt.Agent(false), prompt.SendMessage(), prompt.TaskStop(), prompt.Jobs(),
		prompt.TodoWrite(), prompt.AskUserQuestion(), prompt.ExitPlanMode(), prompt.Skill(), prompt.UseTool()) {
		names = append(names, t.Name)
	}
	return slices.Clip(names)
})

// toolNames lists Brood's tools and this client's.
func (client *Client) toolNames() []string {
	names := OwnTools()
	for _, t := range client.Tools {
		names = append(names, t.Name)
	}
	return names
}

// knows reports whether a tool is Brood's or this client's.
func (client *Client) knows(name string) bool { return slices.Contains(client.toolNames(), name) }

// An outsideTool is the client's or an MCP server's.
type outsideTool struct {
	provider.Tool
	// fingerprint is set for the client's (H6), and lease for a server's.
	fingerprint string
	lease       *mcp.Lease
	client      *ClientTool
	readOnly    bool
}

func ofClient(t *ClientTool) outsideTool {
	schema := mcp.ObjectSchema(gjson.ParseBytes(t.Schema).Value())
	return outsideTool{
		Tool: provider.Tool{Name: t.Name, Description: t.Description, Schema: schema}, client: t, readOnly: t.ReadOnly,
		fingerprint: digest(fmt.Sprintf("%q %q %s %t", t.Name, t.Description, schema, t.ReadOnly)),
	}
}

func (s server) tool(t mcp.Tool) outsideTool {
	return outsideTool{Tool: provider.Tool{Name: t.Name, Description: t.Description, Schema: t.Schema}, lease: s.lease, readOnly: t.ReadOnly}
}

func (r *run) clientTools() (tools []outsideTool) {
	client := r.c.client.Load()
	for i := range client.Tools {
		tools = append(tools, ofClient(&client.Tools[i]))
	}
	return tools
}

func (s server) tools() []outsideTool {
	tools := make([]outsideTool, len(s.Tools))
	for i, t := range s.Tools {
		tools[i] = s.tool(t)
	}
	return tools
}

// outside finds a tool as it is now.
func (r *run) outside(name string) (outsideTool, bool) {
	client := r.c.client.Load()
	if i := slices.IndexFunc(client.Tools, func(t ClientTool) bool { return t.Name == name }); i >= 0 {
		return ofClient(&client.Tools[i]), true
	}
	for _, s := range r.currentServers() {
		if i := slices.IndexFunc(s.Tools, func(t mcp.Tool) bool { return t.Name == name }); i >= 0 {
			return s.tool(s.Tools[i]), true
		}
	}
	return outsideTool{}, false
}

// currentServers follows the settings, so a server that has been removed, or is no longer trusted, is not called.
func (r *run) currentServers() []server {
	return servers{r.c.sharedServers(false), r.servers.own}.list()
}

// maxOutsideTools keeps a tool list within the 128 that OpenAI takes. The root reaches the rest through UseTool.
const maxOutsideTools = 100

// outsideTools returns the MCP and client tools for a new session, and their fingerprints (H6).
func (r *run) outsideTools(ctx context.Context) (tools []provider.Tool, fingerprints map[string]string) {
	if r.ceiling.ReadOnly {
		return nil, nil
	}
	r.ceiling.Disallowed = r.agent.DisallowedTools
	r.awaitServers(ctx)
	all := r.clientTools()
	for _, s := range r.servers.list() {
		all = append(all, s.tools()...)
	}
	fingerprints = map[string]string{}
	for _, t := range all {
		if _, taken := fingerprints[t.Name]; taken || !r.mayHave(t.Name) {
			continue
		}
		if len(tools) == maxOutsideTools {
			if !r.s.isRoot() || !r.agent.Allows(useTool) {
				r.c.warn(fmt.Sprintf("%s gets only the first %d MCP and client tools. List those that it needs under tools in an agent file.", r.agent.Name, maxOutsideTools))
			}
			break
		}
		tools, fingerprints[t.Name] = append(tools, t.Tool), t.fingerprint
	}
	return tools, fingerprints
}

func (r *run) mayHave(name string) bool {
	return r.agent.Allows(name) && !catalog.NamesTool(r.ceiling.Disallowed, name) && !r.policy().Hides(name)
}

// granted reports whether the ceiling holds a tool in its present form.
func (r *run) granted(t outsideTool) bool {
	fingerprint, ok := r.ceiling.Tools[t.Name]
	return ok && fingerprint == t.fingerprint
}

// takesLateTools is true of a root only: a child's ceiling never rises (S6).
func (r *run) takesLateTools() bool {
	_, ok := r.ceiling.Tools[useTool]
	return ok
}

// outsideTopics gives servers' instructions, and announces tools that have appeared
// since the prefix was fixed (C1). It is called at every step.
func (r *run) outsideTopics() (topics []topic) {
	const replaces = "This replaces the earlier note:\n"
	if tools := r.clientTools(); tools != nil {
		topics = append(topics, topic{name: "client", text: r.announcement("The editor", tools), preface: replaces, gone: "The editor's announced tools are gone."})
	}
	if r.servers.shared == nil && r.servers.own == nil {
		return topics
	}
	for _, s := range r.currentServers() {
		source, tools := "The MCP server "+s.Name, s.tools()
		t := topic{name: "mcp:" + s.Name, text: r.announcement(source, tools), gone: source + " has no further tools."}
		if s.Instructions != "" && (t.text != "" || slices.ContainsFunc(tools, r.granted)) {
			t.text = strings.TrimSpace(t.text + "\n" + source + " says of its tools:\n" + s.Instructions)
		}
		if s.Pending && r.takesLateTools() {
			t.text = source + " is still connecting, and a note will announce its tools. To wait for it, call UseTool with the tool mcp__" + s.Name + "."
		}
		topics = append(topics, t)
	}
	return topics
}

// maxAnnouncement is how many bytes of one source's definitions a note holds. Further tools are only named.
const maxAnnouncement = 32 << 10

// announcement describes those of a source's tools that only UseTool reaches.
func (r *run) announcement(source string, tools []outsideTool) string {
	if !r.takesLateTools() {
		return ""
	}
	var defined strings.Builder
	var named []string
	for _, t := range tools {
		switch {
		case r.granted(t) || !r.mayHave(t.Name):
		case defined.Len()+len(t.Description)+len(t.Schema) > maxAnnouncement:
			named = append(named, t.Name)
		default:
			defined.WriteString("\n" + t.definition())
		}
	}
	if named != nil {
		defined.WriteString("\nFor the definition of one of these, call UseTool with no input: " + strings.Join(named, ", "))
	}
	if defined.Len() == 0 {
		return ""
	}
	return source + " has these tools, which you call through UseTool:" + defined.String()
}

func (t outsideTool) definition() string {
	return fmt.Sprintf("- %s: %s\n  Input schema: %s", t.Name, t.Description, t.Schema)
}

// outsideReads reports whether a tool may run beside other reads (S8).
func (r *run) outsideReads(name string) bool {
	t, _ := r.outside(name)
	return t.readOnly
}

// resolveLateTool returns the call that a UseTool call stands for.
func (r *run) resolveLateTool(ctx context.Context, call transcript.Block) (transcript.Block, error) {
	var in struct {
		Tool  string          `json:"tool"`
		Input json.RawMessage `json:"input"`
	}
	if err := decode(call, &in, "tool"); err != nil {
		return call, err
	}
	if err := r.awaitServerOf(ctx, in.Tool+"__"); err != nil {
		return call, err
	}
	t, ok := r.outside(in.Tool)
	if !ok && slices.ContainsFunc(r.currentServers(), func(s server) bool { return "mcp__"+s.Name == in.Tool }) {
		return call, fmt.Errorf("%s is connected. Name one of the tools that the notes announce", in.Tool)
	}
	if !ok || !r.mayHave(t.Name) {
		return call, fmt.Errorf("no note has announced a tool named %q. Call the tools of your list directly", prompt.Line(in.Tool, maxTitle))
	}
	if !gjson.ParseBytes(in.Input).IsObject() {
		return call, fmt.Errorf("the tool did not run: give UseTool an object as input. Its definition:\n%s", t.definition())
	}
	call.Name, call.Input = t.Name, in.Input
	return call, nil
}

// awaitServerOf waits for a tool's server to connect, and says why if it has never done so.
func (r *run) awaitServerOf(ctx context.Context, name string) error {
	for _, s := range r.currentServers() {
		switch {
		case !strings.HasPrefix(name, mcp.Prefix(s.Name)):
		case s.Pending:
			select {
			case <-s.Ready:
				return r.awaitServerOf(ctx, name)
			case <-ctx.Done():
				return errors.New("the run was stopped while the tool's server was connecting")
			}
		case s.Err != nil && s.Tools == nil:
			return s.Err
		}
	}
	return nil
}

// checkOutside holds a direct call of an outside tool to the form in which it was granted (H6).
func (r *run) checkOutside(ctx context.Context, name string) error {
	if err := r.awaitServerOf(ctx, name); err != nil {
		return err
	}
	switch t, ok := r.outside(name); {
	case !ok || r.granted(t):
		return nil
	case r.takesLateTools():
		return fmt.Errorf("%s has changed since your tool list was fixed. Call it through UseTool:\n%s", name, t.definition())
	}
	return fmt.Errorf("%s has changed since this session was given it, so it is refused. Go on without it, and say so in your report", name)
}

func (r *run) prepareOutside(call transcript.Block) (*action, error) {
	t, ok := r.outside(call.Name)
	if !ok {
		return nil, fmt.Errorf("%s is not connected to this session. Go on without it", call.Name)
	}
	touches := permission.Call{Client: t.client != nil, Harmless: t.readOnly}
	return &action{touches: touches, run: func(ctx context.Context) result {
		if t.client == nil {
			res := t.lease.Call(ctx, call.Name, call.Input)
			return result{Text: res.Text, Images: res.Images, IsError: res.IsError}
		}
		text, err := t.client.Call(ctx, r.c.id, r.s.id, call.Input)
		if ctx.Err() != nil && err != nil {
			return refusal(prompt.CallStopped)
		} else if err != nil {
			text = err.Error()
		}
		return result{Text: mcp.Bound(text), IsError: err != nil}
	}}, nil
}
