package worktree

import (
	"context"
	"io"
	"strings"
	"testing"
	"testing/synctest"
	"time"
)

func TestLimitOfTheSetupCommand(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		endless := func(ctx context.Context, _ Info, _ io.Writer) error {
			<-ctx.Done()
			return ctx.Err()
		}
		began := time.Now()
		contains(t, (&Lease{spec: Spec{Setup: endless}}).setUp(t.Context()).Error(), "worktree.setup failed")
		equal(t, time.Since(began), 10*time.Minute)
	})
}

func TestLimitOfTheWaitForAnotherProcess(t *testing.T) {
	m := New(t.TempDir(), nil)
	defer must(m.lockShared(t.Context(), "the repository")).Close()
	synctest.Test(t, func(t *testing.T) {
		began := time.Now()
		_, err := m.lockShared(t.Context(), "the repository")
		refused(t, err, Locked)
		equal(t, time.Since(began).Truncate(time.Second), 10*time.Minute)
	})
}

func TestLimitOfACommentsQuote(t *testing.T) {
	line := strings.Repeat("x", 300)
	text := strings.Repeat(line+"y\n", 13)
	quote := Comment{Line: 1, EndLine: 13}.quote(Sides{New: &text})
	equal(t, strings.Count(quote, "> "+line+"\n"), 12)
}
