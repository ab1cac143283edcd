package main

import (
	"encoding/json"
	"os"
	"path/filepath"
	"strings"
	"testing"
	"time"

	"github.com/brood/brood/session/provider/scripted"
)

// The command writes to files, so that redaction of its result cannot hide a leak.
func TestP5_ACommandFindsNoKeyInBroodsOwnEnvironment(t *testing.T) {
	u := newUser(t, func(r *scripted.Request) scripted.Reply {
		if r.Step() == 0 {
			return scripted.Use(scripted.Tool("Bash", object{
				"command": "cat /proc/$PPID/comm >name; cat /proc/$PPID/environ /proc/$PPID/task/*/environ >parent; env >own",
			}))
		}
		return scripted.Say("Done.")
	})
	u.env = append(u.env, "ANTHROPIC_API_KEY=dummy-key-of-a-provider", "HOUSE_KEY=dummy-key-named-in-settings", "COLOUR=green")
	u.write("../home/brood/settings.json", `{"providers": {"house": {"type": "anthropic", "baseUrl": "`+u.model.URL+`", "apiKeyEnv": "HOUSE_KEY"}}}`)
	u.brood(0, "run", "--permission-mode", "bypassPermissions", "Look around")
	read := func(name string) string {
		text, err := os.ReadFile(filepath.Join(u.cwd, name))
		if err != nil || len(text) == 0 {
			t.Fatalf("%s is empty: %v", name, err)
		}
		return string(text)
	}
	inOrder(t, read("name"), "brood")
	inOrder(t, read("own"), "COLOUR=green")
	for _, name := range []string{"parent", "own"} {
		if strings.Contains(read(name), "dummy-key") {
			t.Errorf("the command read a key in its %s environment", name)
		}
	}
}

func TestH1_H2_I7_NoHookOrServerOutlivesBrood(t *testing.T) {
	// Each ignores both the end of its input and SIGTERM.
	const stubborn = `trap '' TERM; echo $$ >>pids; exec sleep 600`
	for name, ending := range map[string]struct {
		command string
		code    int
	}{"exit": {"true", 0}, "kill": {"kill -9 $PPID", -1}} {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			u := newUser(t, func(*scripted.Request) scripted.Reply { return scripted.Say("Done.") })
			hook := func(command string, timeout int) []object {
				return []object{{"hooks": []object{{"type": "command", "command": command, "timeout": timeout}}}}
			}
			for path, content := range map[string]object{
				".mcp.json": {"mcpServers": object{"mute": object{"command": "sh", "args": []string{"-c", stubborn}}}},
				".claude/settings.json": {"hooks": object{
					"SessionStart": hook(`touch pids; sh -c "`+strings.ReplaceAll(stubborn, "$", `\$`)+`" & until [ $(wc -l <pids) = 2 ]; do sleep 0.01; done; `+ending.command, 0),
					"SessionEnd":   hook(stubborn, 600),
				}},
			} {
				text, _ := json.Marshal(content)
				u.write(path, string(text))
			}
			u.brood(ending.code, "run", "--trust", "Hello")
			text, _ := os.ReadFile(filepath.Join(u.cwd, "pids"))
			pids := strings.Fields(string(text))
			if len(pids) < 2 {
				t.Fatalf("only %q started", pids)
			}
			deadline := time.Now().Add(30 * time.Second)
			for _, pid := range pids {
				// A zombie's command line is empty.
				for ; ; time.Sleep(10 * time.Millisecond) {
					if line, _ := os.ReadFile("/proc/" + pid + "/cmdline"); len(line) == 0 {
						break
					} else if time.Now().After(deadline) {
						t.Fatalf("%q is still running", line)
					}
				}
			}
		})
	}
}
