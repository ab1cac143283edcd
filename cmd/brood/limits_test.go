package main

import (
	"os"
	"strings"
	"testing"

	"github.com/brood/brood/rpc"
)

func TestLimitOfAPromptOnStdin(t *testing.T) {
	u := newUser(t, nil)
	u.stdin = strings.Repeat("x", rpc.MaxMessage+1)
	_, errs := u.brood(exitUsage, "run")
	inOrder(t, errs, "larger than 32 MiB")
}

func TestLimitOfTheLog(t *testing.T) {
	data := t.TempDir()
	log := newLog(data, func(line string) string { return line })
	for _, letter := range []string{"a", "b", "c"} {
		log.Info(strings.Repeat(letter, 1<<20))
	}
	old, _ := os.ReadFile(logPath(data) + ".old")
	latest, _ := os.ReadFile(logPath(data))
	if kept := string(old) + string(latest); strings.Contains(kept, "aaa") || strings.Count(kept, "\n") != 2 {
		t.Errorf("the log keeps %d and %d bytes", len(old), len(latest))
	}
}
