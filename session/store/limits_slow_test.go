//go:build slow

package store_test

import (
	"errors"
	"path/filepath"
	"testing"

	"github.com/ncruces/go-sqlite3"

	"github.com/brood/brood/session/store"
)

func TestLimitOfTheWaitForAnotherWriter(t *testing.T) {
	dir := t.TempDir()
	s := open(t, dir)
	other, err := sqlite3.Open(filepath.Join(dir, "brood.db"))
	check(t, err)
	check(t, other.Exec("BEGIN IMMEDIATE"))
	if _, err := s.Create(store.Header{ID: "c"}, &store.Batch{}); !errors.Is(err, sqlite3.BUSY) {
		t.Errorf("while another process writes: %v", err)
	}
	check(t, other.Close())
	create(t, s, store.Header{ID: "c"})
}
