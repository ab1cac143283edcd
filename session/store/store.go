// Package store keeps conversations in one SQLite file that several processes
// share. It holds all of Brood's SQL. State and bodies are JSON that the engine
// owns; the store only files them.
package store

import (
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"sync"
	"time"

	"github.com/ncruces/go-sqlite3"
)

// File is the store's name in Brood's data folder.
const File = "brood.db"

// ErrNotFound means that the store has no such conversation.
var ErrNotFound = errors.New("not found")

// busyTimeout is how long a transaction waits for another process's.
const busyTimeout = 20 * time.Second

// A Store is safe for concurrent use.
type Store struct {
	dir string

	mu         sync.Mutex
	conn       *sqlite3.Conn
	statements map[string]*sqlite3.Stmt
	// flush is set while a commit waits to reach the disk.
	flush *time.Timer
}

// Open opens the store in dir, creating both if need be, for the owner's eyes only.
func Open(dir string) (*Store, error) {
	s := &Store{dir: dir, statements: map[string]*sqlite3.Stmt{}}
	if err := s.open(); err != nil {
		_ = s.conn.Close()
		return nil, s.explain(err)
	}
	return s, nil
}

func (s *Store) open() (err error) {
	if err := os.MkdirAll(filepath.Join(s.dir, locksDir), 0o700); err != nil {
		return err
	}
	// SQLite would make its files readable by all. Existing files are left
	// unopened, since closing one drops this process's locks on it.
	for _, suffix := range []string{"", "-wal", "-shm"} {
		if f, err := os.OpenFile(s.path()+suffix, os.O_CREATE|os.O_EXCL, 0o600); err == nil {
			_ = f.Close()
		}
	}
	if s.conn, err = sqlite3.OpenFlags(s.path(), sqlite3.OPEN_READWRITE); err != nil {
		return err
	}
	if err := s.conn.BusyTimeout(busyTimeout); err != nil {
		return err
	}
	// In WAL mode, NORMAL loses no commit to a killed process and never corrupts the file.
	if err := s.conn.Exec(`PRAGMA synchronous = NORMAL; PRAGMA foreign_keys = ON; PRAGMA cache_size = -1024`); err != nil {
		return err
	}
	if err := s.migrate(); err != nil {
		return err
	}
	// Beside a new database, SQLite replaces the empty log with one of its own.
	_ = os.Chmod(s.path()+"-wal", 0o600)
	return nil
}

func (s *Store) path() string { return filepath.Join(s.dir, File) }

// Close releases the file. Later calls fail.
func (s *Store) Close() error {
	s.mu.Lock()
	defer s.mu.Unlock()
	for _, stmt := range s.statements {
		_ = stmt.Close()
	}
	if s.flush != nil && s.flush.Stop() {
		defer syncFile(s.path() + "-wal")
	}
	conn := s.conn
	s.conn, s.statements = nil, nil
	return conn.Close()
}

// explain names the file and says what the person can do.
func (s *Store) explain(err error) error {
	advice := "check that its disk has room and that it can be written"
	switch {
	case err == nil || errors.Is(err, ErrNotFound):
		return err
	case errors.Is(err, errNewer):
		advice = "upgrade Brood, or set BROOD_HOME to another folder"
	case errors.Is(err, sqlite3.CORRUPT), errors.Is(err, sqlite3.NOTADB), errors.Is(err, errForeign):
		advice = "Brood has left it as it is; restore it from a backup, or move it aside to start afresh"
	case errors.Is(err, sqlite3.BUSY):
		advice = "another process is holding it; end that process and try again"
	}
	return fmt.Errorf("the store %s cannot be used: %w; %s", s.path(), err, advice)
}

// transact runs f in one transaction, which begin opens.
func (s *Store) transact(begin string, f func() error) error {
	s.mu.Lock()
	defer s.mu.Unlock()
	if s.conn == nil {
		return errors.New("the store is closed")
	}
	return s.explain(s.within(begin, f))
}

func (s *Store) read(f func() error) error { return s.transact("BEGIN", f) }

// write takes the write lock at once, so it waits for other writers and never fails midway for them.
func (s *Store) write(f func() error) error {
	return s.transact("BEGIN IMMEDIATE", func() error {
		if s.flush == nil {
			s.flush = time.AfterFunc(flushDelay, s.syncLog)
		}
		return f()
	})
}

// flushDelay bounds the commits that a power cut can take, without a step ever waiting for the disk.
const flushDelay = 100 * time.Millisecond

func (s *Store) syncLog() {
	s.mu.Lock()
	s.flush = nil
	s.mu.Unlock()
	syncFile(s.path() + "-wal")
}

// syncFile is for the log, on which SQLite holds no lock that closing it would drop.
// A log that is gone has been checkpointed, and a disk that fails here fails the next checkpoint.
func syncFile(path string) {
	if log, err := os.OpenFile(path, os.O_WRONLY, 0); err == nil {
		_ = log.Sync()
		_ = log.Close()
	}
}

func (s *Store) within(begin string, f func() error) error {
	if err := s.exec(begin); err != nil {
		return err
	}
	defer func() {
		if !s.conn.GetAutocommit() {
			_ = s.exec("ROLLBACK")
		}
	}()
	if err := f(); err != nil {
		return err
	}
	return s.exec("COMMIT")
}

func (s *Store) exec(sql string, args ...any) error { return s.query(nil, sql, args...) }

// query calls row for each row that sql returns.
func (s *Store) query(row func(*sqlite3.Stmt) error, sql string, args ...any) (err error) {
	stmt := s.statements[sql]
	if stmt == nil {
		if stmt, _, err = s.conn.Prepare(sql); err != nil {
			return err
		}
		s.statements[sql] = stmt
	}
	defer func() {
		_ = stmt.Reset() // it only repeats the error of the step
		_ = stmt.ClearBindings()
	}()
	for i, arg := range args {
		if err := bind(stmt, i+1, arg); err != nil {
			return err
		}
	}
	for stmt.Step() {
		if row != nil {
			if err := row(stmt); err != nil {
				return err
			}
		}
	}
	return stmt.Err()
}

func bind(stmt *sqlite3.Stmt, i int, arg any) error {
	switch v := arg.(type) {
	case int:
		return stmt.BindInt(i, v)
	case int64:
		return stmt.BindInt64(i, v)
	case bool:
		return stmt.BindBool(i, v)
	case string:
		return stmt.BindText(i, v)
	case time.Time:
		return stmt.BindInt64(i, v.UnixMicro())
	default:
		return stmt.BindJSON(i, v)
	}
}
