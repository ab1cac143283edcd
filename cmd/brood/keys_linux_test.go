package main

import (
	"os"
	"path/filepath"
	"strings"
	"testing"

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
