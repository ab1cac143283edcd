package store

import (
	"encoding/json"
	"errors"
	"fmt"
	"math"
	"time"

	"github.com/ncruces/go-sqlite3"

	"github.com/brood/brood/session/transcript"
)

// A Conversation is the stored state of one, without its transcripts.
type Conversation struct {
	Header
	Key   Key
	State json.RawMessage
	// Sessions is in order of number.
	Sessions []json.RawMessage
	Mail     map[int]json.RawMessage
}

const headerColumns = `id, cwd, title, updated, busy, owner`

func header(row *sqlite3.Stmt) Header {
	return Header{
		ID: row.ColumnText(0), Cwd: row.ColumnText(1), Title: row.ColumnText(2),
		Updated: time.UnixMicro(row.ColumnInt64(3)), Busy: row.ColumnBool(4), Owner: row.ColumnInt(5),
	}
}

// Load reads a conversation as one commit left it.
func (s *Store) Load(id string) (*Conversation, error) {
	c := &Conversation{Mail: map[int]json.RawMessage{}}
	return c, s.read(func() error {
		err := s.query(func(row *sqlite3.Stmt) error {
			c.Header, c.Key, c.State = header(row), Key(row.ColumnInt64(6)), row.ColumnBlob(7, nil)
			return nil
		}, `SELECT `+headerColumns+`, key, state FROM conversations WHERE id = ?`, id)
		if err != nil {
			return err
		}
		if c.Key == 0 {
			return ErrNotFound
		}
		err = s.query(func(row *sqlite3.Stmt) error {
			c.Sessions = append(c.Sessions, row.ColumnBlob(0, nil))
			return nil
		}, `SELECT state FROM sessions WHERE conversation = ? ORDER BY number`, int64(c.Key))
		if err != nil {
			return err
		}
		return s.query(func(row *sqlite3.Stmt) error {
			c.Mail[row.ColumnInt(0)] = row.ColumnBlob(1, nil)
			return nil
		}, `SELECT id, body FROM mail WHERE conversation = ?`, int64(c.Key))
	})
}

// Entries returns a session's entries at positions [from, to), all of which must exist.
func (s *Store) Entries(key Key, session, from, to int) ([]*transcript.Entry, error) {
	entries := make([]*transcript.Entry, 0, to-from)
	err := s.read(func() error {
		err := s.query(func(row *sqlite3.Stmt) error {
			e := new(transcript.Entry)
			entries = append(entries, e)
			return json.Unmarshal(row.ColumnRawText(0), e)
		}, `SELECT body FROM entries WHERE conversation = ? AND session = ? AND position >= ? AND position < ? ORDER BY position`,
			int64(key), session, from, to)
		if err == nil && len(entries) != to-from {
			return fmt.Errorf("%w: a transcript lacks %d entries", sqlite3.CORRUPT, to-from-len(entries))
		}
		return err
	})
	return entries, err
}

// Prefix decodes a stored prefix into the value given.
func (s *Store) Prefix(key Key, hash string, into any) error {
	return s.read(func() error {
		found := false
		err := s.query(func(row *sqlite3.Stmt) error {
			found = true
			return row.ColumnJSON(0, into)
		}, `SELECT body FROM prefixes WHERE conversation = ? AND hash = ?`, int64(key), hash)
		if err == nil && !found {
			return fmt.Errorf("%w: a session's system prompt is missing", sqlite3.CORRUPT)
		}
		return err
	})
}

// ErrCursor refuses a cursor that List did not give.
var ErrCursor = errors.New("not a cursor from an earlier page")

// List returns up to limit conversations that the person has written in, newest
// first, with the cursor of the next page if there is one. cwd and cursor may be empty.
func (s *Store) List(cwd, cursor string, limit int) (page []Header, next string, err error) {
	var updated, key int64 = math.MaxInt64, 0
	if cursor != "" {
		if _, err := fmt.Sscanf(cursor, "%d.%d", &updated, &key); err != nil {
			return nil, "", fmt.Errorf("%.100q is %w", cursor, ErrCursor)
		}
	}
	folder := `cwd = ?1`
	if cwd == "" {
		folder = `?1 = ''`
	}
	err = s.read(func() error {
		return s.query(func(row *sqlite3.Stmt) error {
			if len(page) == limit {
				next = fmt.Sprintf("%d.%d", updated, key)
				return nil
			}
			page = append(page, header(row))
			updated, key = row.ColumnInt64(3), row.ColumnInt64(6)
			return nil
		}, `SELECT `+headerColumns+`, key FROM conversations WHERE `+folder+` AND title != '' AND (updated, key) < (?2, ?3)
			ORDER BY updated DESC, key DESC LIMIT ?4`, cwd, updated, key, limit+1)
	})
	return page, next, err
}

// Busy returns the conversations that had a run open at their last commit.
func (s *Store) Busy() ([]string, error) {
	return s.texts(`SELECT id FROM conversations WHERE busy`)
}

// Unused returns the conversations, opened before the time given, in which nobody ever wrote.
func (s *Store) Unused(before time.Time) ([]string, error) {
	return s.texts(`SELECT id FROM conversations WHERE title = '' AND updated < ?`, before)
}

// Receipts returns the delivery keys of a conversation's reports (R7).
func (s *Store) Receipts(id string) ([]string, error) {
	return s.texts(`SELECT r.key FROM receipts r JOIN conversations c ON c.key = r.conversation WHERE c.id = ? ORDER BY r.at`, id)
}

func (s *Store) texts(sql string, args ...any) (texts []string, err error) {
	err = s.read(func() error {
		return s.query(func(row *sqlite3.Stmt) error {
			texts = append(texts, row.ColumnText(0))
			return nil
		}, sql, args...)
	})
	return texts, err
}
