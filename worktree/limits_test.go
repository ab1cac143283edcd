package worktree

import (
	"context"
	"io"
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
