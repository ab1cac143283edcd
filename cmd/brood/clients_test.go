package main

import (
	"fmt"
	"os"
	"path/filepath"
	"strings"
	"testing"

	"github.com/brood/brood/session/provider/scripted"
)

// clients returns a path in the folder of other authors' clients, and the Node.js to run them with.
func clients(t *testing.T, name string) (node, path string) {
	dir, _ := filepath.Abs("../../rpc/testdata/clients")
	if _, err := os.Stat(filepath.Join(dir, "node_modules")); err != nil {
		if os.Getenv("CI") != "" {
			t.Fatalf("run make test, which installs %s", dir)
		}
		t.Skipf("run make test, which installs %s", dir)
	}
	return "node", filepath.Join(dir, name)
}

// greeter is a user whose model delegates a repair to three children, which read, search, edit and run a command.
func greeter(t *testing.T) *user {
	u := newUser(t, func(r *scripted.Request) scripted.Reply {
		if r.HasTool("Agent") {
			return greetersRoot(r)
		}
		var steps []scripted.Call
		switch task := r.FirstUserText(); {
		case strings.Contains(r.LastUserText(), "Say it again"):
			return scripted.Say("Again: the sky is green")
		case strings.Contains(task, "task:read"):
			steps = append(steps, scripted.Tool("Read", object{"file_path": "notes.txt"}))
		case strings.Contains(task, "task:search"):
			steps = append(steps, scripted.Tool("Grep", object{"pattern": "^echo"}))
		default:
			steps = append(steps, scripted.Tool("Read", object{"file_path": "greet.sh"}),
				scripted.Tool("Edit", object{"file_path": "greet.sh", "old_string": "helo", "new_string": "hello"}),
				scripted.Tool("Bash", object{"command": "sh greet.sh"}))
		}
		if r.Step() < len(steps) {
			return scripted.Use(steps[r.Step()])
		}
		return scripted.Say(r.LastResults()[0].Text)
	})
	u.write("notes.txt", "the sky is green\n")
	u.write("greet.sh", "echo helo, world\n")
	return u
}

func greetersRoot(r *scripted.Request) scripted.Reply {
	agent := func(title, task string) scripted.Call {
		return scripted.Tool("Agent", object{"description": title, "prompt": task})
	}
	var all string
	for _, m := range r.Messages {
		if m.Role == "user" {
			all += m.Text()
		}
	}
	switch {
	case r.Step() == 0:
		return scripted.Use(agent("Read notes", "task:read"), agent("Search code", "task:search"), agent("Fix greeting", "task:fix"))
	case strings.Contains(r.LastUserText(), "Ask me"):
		options := []object{{"label": "Red", "description": "Warm"}, {"label": "Blue", "description": "Cold"}}
		return scripted.Use(scripted.Tool("AskUserQuestion", object{"questions": []object{{"question": "Which?", "header": "Colour", "options": options}}}))
	case strings.Contains(all, "Ask me"):
		return scripted.Say("You chose " + r.LastResults()[0].Text)
	case strings.Count(all, "[Subagent finished]") == 3:
		var found []string
		for _, fact := range []string{"the sky is green", "greet.sh", "hello, world"} {
			if strings.Contains(all, fact) {
				found = append(found, fact)
			}
		}
		return scripted.Say("Answer: " + strings.Join(found, "; "))
	}
	return scripted.Say("They are at work.")
}

const greetersAnswer = "Answer: the sky is green; greet.sh; hello, world"

func TestI1_I2_OtherAuthorsClientsCompleteTheMainJobAcrossARestart(t *testing.T) {
	for _, library := range []string{"vscode-jsonrpc", "sdk"} {
		t.Run(library, func(t *testing.T) {
			t.Parallel()
			node, scenario := clients(t, "scenario.js")
			u := greeter(t)
			out, _ := u.exec(0, node, scenario, library, binary(t))
			inOrder(t, out, "messages are valid")
			t.Log(out)
			if text, _ := os.ReadFile(filepath.Join(u.cwd, "greet.sh")); string(text) != "echo hello, world\n" {
				t.Errorf("greet.sh is %q", text)
			}
		})
	}
}

func TestI4_AcpxCompletesADelegatingConversation(t *testing.T) {
	t.Parallel()
	node, acpx := clients(t, "node_modules/acpx/dist/cli.js")
	u := greeter(t)
	out, _ := u.exec(0, node, acpx, "--approve-all", "--format", "json", "--agent", fmt.Sprintf("%q serve", binary(t)), "exec", "Mend the greeting")
	inOrder(t, out, "Agent Fix greeting", "session/request_permission", "Fix greeting: ", "Answer", "end_turn")

	_, check := clients(t, "check.js")
	u.stdin = out
	out, _ = u.exec(0, node, check)
	inOrder(t, out, greetersAnswer)
}

func TestTheManualsExampleClientWorks(t *testing.T) {
	t.Parallel()
	node, example := clients(t, "../../../docs/example-client.mjs")
	out, _ := greeter(t).exec(0, node, example, binary(t), "Mend the greeting")
	inOrder(t, out, `waiting: "Fix greeting"`, "refused: ", `done: "Fix greeting"`, `answer: "Answer: the sky is green; greet.sh"`)

	source, _ := os.ReadFile(example)
	manual, _ := os.ReadFile("../../docs/protocol.md")
	if !strings.Contains(string(manual), string(source)) {
		t.Error("docs/protocol.md does not show example-client.mjs as it is")
	}
}
