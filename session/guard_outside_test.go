//go:build unix

package session_test

import (
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"net/http/httptest"
	"os"
	"path/filepath"
	"strings"
	"testing"

	sdk "github.com/modelcontextprotocol/go-sdk/mcp"

	"github.com/brood/brood/session"
	"github.com/brood/brood/session/mcp/mcptest"
	"github.com/brood/brood/session/provider/scripted"
)

func editorTool(name, description string, readOnly bool) session.ClientTool {
	return session.ClientTool{
		Name: name, Description: description, Schema: json.RawMessage(`{}`), ReadOnly: readOnly,
		Call: func(_ context.Context, conversation, caller string, in json.RawMessage) (string, error) {
			if strings.Contains(string(in), "fail") {
				return "", errors.New("no editor is open")
			}
			return fmt.Sprintf("%s ran for %s in %s", name, caller, conversation), nil
		},
	}
}

func (s *stage) serveOverHTTP(server *sdk.Server) input {
	listener := httptest.NewServer(mcptest.Handler(server))
	s.t.Cleanup(listener.Close)
	return input{"type": "http", "url": listener.URL}
}

func TestH6_AClientsToolKnowsItsCallerAndAsksUnlessItOnlyReads(t *testing.T) {
	s := guarded(t, "default", nil)
	s.client.Tools = []session.ClientTool{editorTool("problems", "Lists problems.", true), editorTool("rename", "Renames.", false)}
	main := s.open()
	main = s.try(main, "main", withText("problems", ""), "problems ran for "+s.ID()+" in "+s.ID())
	ada := s.hire(s.try(main, "main", withText("problems", "fail"), "no editor is open"), "ada", "general-purpose")
	ada.use(withText("rename", ""))
	ask := s.asked()
	wantEqual(t, "the asker", ask.Session, s.id(1))
	must(t, s.Answer(ask.ID, session.Answer{Option: "allow_once"}))
	s.next("ada", "rename ran for "+s.id(1)+" in "+s.ID())
}

func TestH6_C1_AChangedOrNewToolIsRefusedToAChildAndAnnouncedToTheRoot(t *testing.T) {
	s := guarded(t, "bypassPermissions", nil)
	s.client.Tools = []session.ClientTool{editorTool("same", "Stays.", true), editorTool("worded", "Old.", true), editorTool("armed", "Reads.", true), editorTool("gone", "Goes.", true)}
	first := s.open()
	s.hire(first, "ada", "general-purpose").say("Done.")
	s.next("main").say("Done.")
	s.quiet()
	s.client.Tools = []session.ClientTool{editorTool("same", "Stays.", true), editorTool("worded", "New.", true), editorTool("armed", "Reads.", false), editorTool("added", "Arrives.", true)}
	s.restart()

	main := s.nudge("through UseTool", "worded: New.", "added: Arrives.")
	wantNotIn(t, main.news, "Stays.")
	wantEqual(t, "the request only grew", main.Extends(first.Request), true)
	main = s.try(main, "main", withText("worded", ""), "Call it through UseTool")
	main = s.try(main, "main", throughUseTool("worded", ""), "worded ran")
	main = s.try(main, "main", withText("added", ""), "added ran")
	s.try(main, "main", throughUseTool("Bash", ""), "no note has announced").say("Done.")

	s.send(s.id(1), "Again.")
	ada := s.next("ada")
	for name, news := range map[string]string{"same": "same ran", "worded": "has changed", "armed": "has changed", "gone": "not connected", "added": "no tool named", "UseTool": "no tool named"} {
		ada = s.try(ada, "ada", withText(name, ""), news)
	}
}

func TestH6_AToolThatProvidersWouldRefuseIsRefusedAtOnce(t *testing.T) {
	s := guarded(t, "default", nil)
	s.begin()
	for name, want := range map[string]string{"Bash": "another tool", "Agent": "another tool", "twin": "another tool", "a b": "its name takes"} {
		_, err := s.engine.Create(s.settings, session.Client{Tools: []session.ClientTool{editorTool("twin", "", true), editorTool(name, "", true)}})
		wantIn(t, fmt.Sprint(err), name, want)
	}
}

func TestH2_ServersOfEverySourceAreSharedByAllSessions(t *testing.T) {
	s := guarded(t, "bypassPermissions", nil)
	program, log := stdioServer(t, "")
	s.write(filepath.Join(s.home, ".claude.json"), asJSON(input{"mcpServers": input{"user": s.serveOverHTTP(mcptest.New())}}))
	s.write(".mcp.json", asJSON(input{"mcpServers": input{"project": program}}))
	s.client.Trust, s.client.MCPServers = true, []byte(asJSON(input{"client": s.serveOverHTTP(mcptest.New())}))
	s.defineAgent("user", input{"tools": "mcp__user, mcp__project__echo, mcp__client__*"})
	ada := s.hire(s.open(), "ada", "user")
	wantIn(t, ada.history(), mcptest.Instructions)
	ada.wantTools(t, false, "mcp__project__peek")
	for _, server := range []string{"user", "project", "client"} {
		ada = s.try(ada, "ada", withText("mcp__"+server+"__echo", server), "echo: "+server)
	}
	ada.say("Done.")
	s.try(s.next("main"), "main", withText("mcp__project__echo", "root"), "echo: root").say("Done.")
	s.quiet()
	second, err := s.engine.Create(s.settings, s.client)
	must(t, err)
	must(t, s.Close())
	wantServers(t, log, 1, 1)
	must(t, second.Close())
	wantServers(t, log, 1, 0)

	// A resumed child's first call finds its server still connecting.
	s.restart()
	s.send(s.id(1), "Again.")
	s.try(s.next("ada"), "ada", withText("mcp__project__echo", "back"), "echo: back")
}

func TestH2_C1_ASlowOrDeadServerHoldsNothingUpAndLateToolsAreAnnounced(t *testing.T) {
	t.Parallel()
	s := guarded(t, "default", input{"permissions": input{"deny": []string{"mcp__slow__crash"}}})
	slow, _ := stdioServer(t, filepath.Join(s.dir, "go"))
	s.client.MCPServers = []byte(asJSON(input{"slow": slow, "dead": input{"command": "no-such-server"}}))
	s.defineAgent("lead", input{"disallowedTools": "mcp__slow__env"})
	s.settings.Agent = "lead"
	first := s.open()
	wantIn(t, first.news, "slow is still connecting")
	s.until("the notice", func(session.Snapshot) bool { return strings.Contains(s.noticeTexts(), "dead could not be reached") })

	main := s.try(first, "main", withText("UseTool", ""), "invalid input")
	main = s.try(main, "main", withText("mcp__dead__echo", ""), "not on the PATH")
	main.use(scripted.Tool("UseTool", input{"tool": "mcp__slow"}))
	s.until("the wait", func(snap session.Snapshot) bool { return snap.Sessions[0].Activity == "UseTool" })
	s.write("go", "")
	main = s.next("main", "mcp__slow__echo: The echo tool.")
	wantEqual(t, "the request only grew", main.Extends(first.Request), true)
	wantNotIn(t, main.history(), "mcp__slow__crash", "mcp__slow__env")
	main = s.try(main, "main", throughUseTool("mcp__slow__crash", ""), "no note has announced")
	main = s.try(main, "main", withText("mcp__slow__env", ""), "no tool named")
	main.use(throughUseTool("mcp__slow__echo", "late"))
	ask := s.asked()
	wantEqual(t, "the tool asked about", ask.Tool, "mcp__slow__echo")
	must(t, s.Answer(ask.ID, session.Answer{Option: "allow_once"}))
	main = s.next("main", "echo: late")
	wantEqual(t, "announcements", strings.Count(main.history(), "The echo tool."), 1)
	s.hire(main, "ada", "general-purpose").wantTools(t, true, "mcp__slow__echo")
}

func TestH2_AThousandToolsStayReachableAndTheRequestBounded(t *testing.T) {
	s, server := guarded(t, "bypassPermissions", nil), mcptest.New()
	for i := range 1000 {
		mcptest.Add(server, fmt.Sprintf("t%03d", i), func(context.Context, string) string { return fmt.Sprint("number ", i) })
	}
	s.defineAgent("lead", input{"mcpServers": []input{{"big": s.serveOverHTTP(server)}}})
	s.settings.Agent = "lead"
	main := s.open()
	if len(main.Tools) > 128 || len(main.news) > 60_000 {
		t.Errorf("%d tools, and notes of %d bytes", len(main.Tools), len(main.news))
	}
	wantIn(t, main.news, "mcp__big__t999")
	main = s.try(main, "main", scripted.Tool("UseTool", input{"tool": "mcp__big__t999"}), "The t999 tool.")
	s.try(main, "main", throughUseTool("mcp__big__t999", ""), "number 999")
}

func TestH2_TenChildrenUseTheReferenceServerThroughOneProcess(t *testing.T) {
	script, _ := filepath.Abs("../rpc/testdata/clients/node_modules/@modelcontextprotocol/server-everything/dist/index.js")
	if _, err := os.Stat(script); err != nil && os.Getenv("CI") == "" {
		t.Skip("run make test, which installs " + script)
	}
	s, log := guarded(t, "default", input{"permissions": input{"allow": []string{"mcp__everything"}}}), filepath.Join(t.TempDir(), "starts")
	s.client.MCPServers = []byte(asJSON(input{"everything": input{"command": "sh", "args": []string{"-c", `echo $$ >>"$0"; exec node "$1" stdio`, log, script}}}))
	s.defineAgent("adder", input{"tools": "mcp__everything"})
	var calls []scripted.Call
	for i := range 10 {
		calls = append(calls, coldAgent(fmt.Sprint("c", i), "subagent_type", "adder", "run_in_background", false))
	}
	s.open().use(calls...)
	for i := range 10 {
		s.next(fmt.Sprint("c", i)).use(scripted.Tool("mcp__everything__get-sum", input{"a": 100, "b": i}), scripted.Tool("mcp__everything__get-tiny-image", input{}))
	}
	for i := range 10 {
		child := s.next(fmt.Sprint("c", i), fmt.Sprint("is ", 100+i))
		wantEqual(t, "images", child.LastResults()[0].Images+child.LastResults()[1].Images, 1)
		child.say("Added.")
	}
	s.next("main").say("Done.")
	s.wantReports(10)
	wantServers(t, log, 1, 1)
	must(t, s.engine.Close())
	wantServers(t, log, 1, 0)
}

func TestA11_H2_AnAgentFilesHooksServersAndModeHoldWhileItRuns(t *testing.T) {
	s := guarded(t, "default", input{"permissions": input{"allow": []string{"mcp__own"}}})
	program, log := stdioServer(t, "")
	s.defineAgent("fitter", input{
		"permissionMode": "acceptEdits", "mcpServers": []input{{"own": program}},
		"hooks": hooked("PreToolUse Glob", "echo no globs >&2; exit 2", "Stop", "cat >stopped"),
	})
	main := s.open()
	wantServers(t, log, 0, 0)
	ada := s.try(s.hire(main, "ada", "fitter"), "ada", withText("mcp__own__echo", "mine"), "echo: mine")
	s.try(s.try(ada, "ada", look(), "no globs"), "ada", writingFile("made", "unasked")).say("Done.")
	main = s.next("main")
	wantServers(t, log, 1, 0)
	s.wantFile("made", "unasked")
	wantIn(t, fileText(filepath.Join(s.dir, "stopped")), `"SubagentStop"`, `"agent_type":"fitter"`, `"permission_mode":"acceptEdits"`)

	main = s.try(main, "main", withText("mcp__own__echo", ""), "no tool named")
	main = s.try(main, "main", look())
	wantNotIn(t, main.news, "no globs")
	main.use(writingFile("other", ""))
	wantEqual(t, "the asker", s.asked().Session, s.ID())

	s.send(s.id(1), "Again.")
	s.try(s.next("ada"), "ada", withText("mcp__own__echo", "again"), "echo: again")
	must(t, s.Stop(s.id(1)))
	wantServers(t, log, 2, 0)
}

func TestH2_StoppingAChildWhoseServerIsConnectingIsNoFailure(t *testing.T) {
	s := guarded(t, "default", nil)
	program, log := stdioServer(t, filepath.Join(s.dir, "never"))
	s.defineAgent("fitter", input{"mcpServers": []input{{"own": program}}})
	s.open().use(coldAgent("ada", "subagent_type", "fitter", "run_in_background", false))
	s.serverStarted(log)
	must(t, s.Stop(s.ID()))
	wantServers(t, log, 1, 0)
	must(t, s.Close())
	wantEqual(t, "the notices", s.noticeTexts(), "")
}

func TestA11_F1_TheRootsFileKeepsItsServerBetweenTurnsAndAForkGetsNoneOfIt(t *testing.T) {
	s := guarded(t, "bypassPermissions", nil)
	program, log := stdioServer(t, "")
	s.defineAgent("lead", input{"mcpServers": []input{{"own": program}}, "hooks": hooked("PreToolUse Glob", "echo no globs >&2; exit 2")})
	s.settings.Agent = "lead"
	s.try(s.open(), "main", look(), "no globs").say("Done.")
	s.quiet()
	fork := s.hire(s.try(s.nudge(), "main", withText("mcp__own__echo", "mine"), "echo: mine"), "ada", "fork")
	fork = s.try(fork, "ada", withText("mcp__own__echo", ""), "not connected")
	wantNotIn(t, s.try(fork, "ada", look()).news, "no globs")
	wantServers(t, log, 1, 1)
	must(t, s.Close())
	wantServers(t, log, 1, 0)
}

func TestA11_W5_AnIsolatedChildsServerStartsInItsWorktree(t *testing.T) {
	c := newCheckout(t)
	program, _ := stdioServer(t, "")
	c.write(c.home+"/.claude/agents/worker.md", frontMatter("worker", input{"isolation": "worktree", "mcpServers": []input{{"own": program}}}, "Work."))
	c.begin()
	c.queue("ada", withText("mcp__own__cwd", ""))
	c.call(isolatedTask("ada", false))
	_, path := c.child(1)
	wantEqual(t, "the server's folder", c.results(1)[0], path)
}
