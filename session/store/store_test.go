package store_test

import (
	"bytes"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
	"runtime"
	"slices"
	"strings"
	"sync"
	"testing"
	"time"

	"github.com/ncruces/go-sqlite3"

	"github.com/brood/brood/session/store"
	"github.com/brood/brood/session/transcript"
)

var epoch = time.Date(2030, 1, 1, 0, 0, 0, 0, time.UTC)

func check(t *testing.T, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}

func open(t *testing.T, dir string) *store.Store {
	t.Helper()
	s, err := store.Open(dir)
	check(t, err)
	t.Cleanup(func() { _ = s.Close() })
	return s
}

// create stores a conversation whose root has these entries.
func create(t *testing.T, s *store.Store, h store.Header, texts ...string) store.Key {
	t.Helper()
	var b store.Batch
	b.PutHeader(h, map[string]int{"serial": 1})
	b.PutSession(0, map[string]string{"state": "running"})
	for i, text := range texts {
		b.Append(0, i, transcript.New(transcript.Person, text))
	}
	key, err := s.Create(h, &b)
	check(t, err)
	return key
}

func runSQL(t *testing.T, path, sql string) {
	t.Helper()
	conn, err := sqlite3.Open(path)
	check(t, err)
	check(t, errors.Join(conn.Exec(sql), conn.Close()))
}

func contents(t *testing.T, path string) []byte {
	t.Helper()
	data, err := os.ReadFile(path)
	check(t, err)
	return data
}

func TestWhatIsCommittedIsThereAfterReopening(t *testing.T) {
	dir := filepath.Join(t.TempDir(), "a folder?with=odd#signs%20")
	s := open(t, dir)
	text := "NUL \x00, emoji 🐣, quote ' and <tag>"
	header := store.Header{ID: "c", Cwd: "/work", Title: "title", Updated: epoch, Busy: true, Owner: 7}
	key := create(t, s, header, "first", text)
	var b store.Batch
	b.PutMail(1, []string{"read"})
	b.PutMail(2, []string{"unread"})
	b.DropMail(1)
	b.PutPrefix("hash", []string{"system"})
	b.PutPrefix("hash", []string{"system"})
	check(t, s.Commit(key, &b))
	check(t, s.Close())

	s = open(t, dir)
	c, err := s.Load("c")
	check(t, err)
	if c.Updated = c.Updated.UTC(); c.Header != header || len(c.Sessions) != 1 || len(c.Mail) != 1 || !bytes.Contains(c.Mail[2], []byte("unread")) {
		t.Errorf("loaded %+v", c)
	}
	entries, err := s.Entries(c.Key, 0, 1, 2)
	if check(t, err); entries[0].Text() != text {
		t.Errorf("the entry is %q", entries[0].Text())
	}
	var prefix []string
	if check(t, s.Prefix(c.Key, "hash", &prefix)); !slices.Equal(prefix, []string{"system"}) {
		t.Errorf("the prefix is %q", prefix)
	}
	if busy, _ := s.Busy(); !slices.Equal(busy, []string{"c"}) {
		t.Errorf("to recover: %q", busy)
	}
	if _, err := s.Entries(c.Key, 0, 0, 3); err == nil {
		t.Error("a transcript with an entry missing was returned as whole")
	}
}

func TestR7_ASecondDeliveryOrARewriteOfHistoryCommitsNothing(t *testing.T) {
	s := open(t, t.TempDir())
	key := create(t, s, store.Header{ID: "c"}, "first")
	var first, replay, rewrite store.Batch
	first.PutReceipt("child/1", epoch)
	check(t, s.Commit(key, &first))

	replay.PutMail(1, []string{"the report again"})
	replay.PutReceipt("child/1", epoch)
	rewrite.PutMail(2, []string{"mail"})
	rewrite.Append(0, 0, transcript.New(transcript.Person, "another first"))
	if s.Commit(key, &replay) == nil || s.Commit(key, &rewrite) == nil {
		t.Error("the transaction was accepted")
	}
	if c, _ := s.Load("c"); len(c.Mail) != 0 {
		t.Errorf("part of a failed transaction was kept: %s", c.Mail[1])
	}
}

func TestR7_OnlyOldReceiptsExpire(t *testing.T) {
	s := open(t, t.TempDir())
	var b store.Batch
	b.PutReceipt("old", epoch)
	b.PutReceipt("new", epoch.Add(time.Hour))
	check(t, s.Commit(create(t, s, store.Header{ID: "c"}), &b))
	check(t, s.ExpireReceipts(epoch.Add(time.Hour)))
	if kept, _ := s.Receipts("c"); !slices.Equal(kept, []string{"new"}) {
		t.Errorf("kept %q", kept)
	}
}

func TestAFileThatCannotBeUsedIsNeverOverwritten(t *testing.T) {
	ours := func(t *testing.T, path string) {
		s := open(t, filepath.Dir(path))
		create(t, s, store.Header{ID: "c"}, strings.Repeat("history ", 5000))
		check(t, s.Close())
	}
	for name, c := range map[string]struct {
		prepare func(t *testing.T, path string)
		advice  string
	}{
		"newer": {func(t *testing.T, path string) {
			ours(t, path)
			runSQL(t, path, fmt.Sprint("PRAGMA user_version = ", store.Format+1))
		}, "upgrade Brood"},
		"another program's": {func(t *testing.T, path string) {
			runSQL(t, path, "CREATE TABLE recipes (name); INSERT INTO recipes VALUES ('soup')")
		}, "some other program"},
		"another program's, with no table yet": {func(t *testing.T, path string) {
			runSQL(t, path, "PRAGMA application_id = 99")
		}, "some other program"},
		"not a database": {func(t *testing.T, path string) {
			check(t, os.WriteFile(path, bytes.Repeat([]byte("my notes\n"), 500), 0o600))
		}, "move it aside"},
		"cut short": {func(t *testing.T, path string) {
			ours(t, path)
			check(t, os.Truncate(path, 5000))
		}, "restore it from a backup"},
		"header wiped": {func(t *testing.T, path string) {
			ours(t, path)
			data := contents(t, path)
			clear(data[:100])
			check(t, os.WriteFile(path, data, 0o600))
		}, "restore it from a backup"},
	} {
		t.Run(name, func(t *testing.T) {
			path := filepath.Join(t.TempDir(), store.File)
			c.prepare(t, path)
			before := contents(t, path)
			s, err := store.Open(filepath.Dir(path))
			if err == nil {
				_ = s.Close()
				t.Fatal("it was opened")
			}
			if !strings.Contains(err.Error(), path) || !strings.Contains(err.Error(), c.advice) {
				t.Errorf("the error lacks the path or %q: %v", c.advice, err)
			}
			if !bytes.Equal(before, contents(t, path)) {
				t.Error("the file was changed")
			}
		})
	}
}

func TestEveryFileIsForItsOwnerAlone(t *testing.T) {
	if runtime.GOOS == "windows" {
		t.Skip("Windows has no file modes")
	}
	dir := filepath.Join(t.TempDir(), "data")
	for range 2 { // closing removes the log files, which are then made anew
		s := open(t, dir)
		check(t, s.ExpireReceipts(epoch))
		lock, err := s.TryLock("../../c")
		check(t, err)
		check(t, filepath.WalkDir(dir, func(path string, entry fs.DirEntry, err error) error {
			check(t, err)
			info, err := entry.Info()
			if err == nil && info.Mode().Perm()&0o077 != 0 {
				t.Errorf("%s has mode %v", path, info.Mode())
			}
			return err
		}))
		lock.Release()
		check(t, s.Close())
	}
}

func TestI8_SeveralHandlesCreateAndWriteOneStoreAtOnce(t *testing.T) {
	const handles, commits = 4, 25
	dir := t.TempDir()
	write := func(id string) error {
		s, err := store.Open(dir)
		if err != nil {
			return err
		}
		defer s.Close()
		key, err := s.Create(store.Header{ID: id}, &store.Batch{})
		for i := 0; i < commits && err == nil; i++ {
			var b store.Batch
			b.Append(0, i, transcript.New(transcript.Person, id))
			err = s.Commit(key, &b)
		}
		return err
	}
	var writers sync.WaitGroup
	errs := make([]error, handles)
	for i := range handles {
		writers.Go(func() { errs[i] = write(fmt.Sprint(i)) })
	}
	writers.Wait()
	check(t, errors.Join(errs...))

	s := open(t, dir)
	for i := range handles {
		c, err := s.Load(fmt.Sprint(i))
		check(t, err)
		entries, err := s.Entries(c.Key, 0, 0, commits)
		if check(t, err); entries[commits-1].Text() != c.ID {
			t.Errorf("conversation %s has an entry of %s", c.ID, entries[commits-1].Text())
		}
	}
}

func TestI8_OneHandleAtATimeOwnsAConversation(t *testing.T) {
	dir := t.TempDir()
	first, second := open(t, dir), open(t, dir)
	takes := func(s *store.Store, id string) bool {
		lock, err := s.TryLock(id)
		if check(t, err); lock != nil {
			lock.Release()
		}
		return lock != nil
	}
	held, err := first.TryLock("c")
	check(t, err)
	if takes(second, "c") || !takes(second, "other") {
		t.Error("the lock does not cover exactly its conversation")
	}
	if held.Release(); !takes(second, "c") {
		t.Error("a released lock cannot be taken")
	}
}

func TestListPagesNewestFirstWithoutGapsOrRepeats(t *testing.T) {
	s := open(t, t.TempDir())
	for i := range 7 { // pairs share a time, so pages end between equals
		create(t, s, store.Header{ID: fmt.Sprint(i), Cwd: []string{"/even", "/odd"}[i%2], Title: "t", Updated: epoch.Add(time.Duration(i/2) * time.Second)})
	}
	create(t, s, store.Header{ID: "unused", Cwd: "/odd", Updated: epoch})
	for cwd, want := range map[string]string{"": "65|43|21|0|", "/odd": "53|1|", "/even": "64|20|", "/none": "|"} {
		var got string
		for cursor, more := "", true; more; more = cursor != "" {
			page, next, err := s.List(cwd, cursor, 2)
			check(t, err)
			for _, h := range page {
				got += h.ID
			}
			got, cursor = got+"|", next
		}
		if got != want {
			t.Errorf("pages of %q are %s, want %s", cwd, got, want)
		}
	}
	if _, _, err := s.List("", "page two", 2); err == nil {
		t.Error("a made-up cursor was accepted")
	}
	if unused, _ := s.Unused(epoch.Add(time.Second)); !slices.Equal(unused, []string{"unused"}) {
		t.Errorf("unused: %q", unused)
	}
}

func TestDeleteLeavesNoTextOnDiskAndSparesOthers(t *testing.T) {
	dir := t.TempDir()
	s := open(t, dir)
	create(t, s, store.Header{ID: "gone"}, "a secret", strings.Repeat("a long secret ", 5000))
	create(t, s, store.Header{ID: "kept"}, "kept text")
	check(t, s.Delete("gone"))
	if _, err := s.Load("gone"); !errors.Is(err, store.ErrNotFound) || !errors.Is(s.Delete("gone"), store.ErrNotFound) {
		t.Errorf("loading it gave %v", err)
	}
	check(t, s.Close())
	if data := contents(t, filepath.Join(dir, store.File)); bytes.Contains(data, []byte("secret")) || !bytes.Contains(data, []byte("kept text")) {
		t.Error("the file has the deleted text, or lacks the other")
	}
}
