package store

import (
	"time"

	"github.com/brood/brood/session/transcript"
)

// A Key is the store's own name for a conversation. It is never reused.
type Key int64

// A Header is a conversation's own row.
type Header struct {
	ID, Cwd, Title string
	Updated        time.Time
	// Busy marks a conversation that needs recovery if its owner dies.
	Busy  bool
	Owner int
}

// A Batch is what one transaction writes. Values of type any are stored as JSON.
type Batch struct{ writes []write }

type write struct {
	sql  string
	args []any
}

// add leaves the first argument, the conversation's key, to Commit.
func (b *Batch) add(sql string, args ...any) {
	b.writes = append(b.writes, write{sql, append([]any{nil}, args...)})
}

// Empty reports whether there is nothing to write.
func (b *Batch) Empty() bool { return len(b.writes) == 0 }

// PutHeader replaces the conversation's row. Its id and folder never change.
func (b *Batch) PutHeader(h Header, state any) {
	b.add(`UPDATE conversations SET title = ?2, updated = ?3, busy = ?4, owner = ?5, state = ?6 WHERE key = ?1`,
		h.Title, h.Updated, h.Busy, h.Owner, state)
}

// PutSession adds or replaces a session's state.
func (b *Batch) PutSession(number int, state any) {
	b.add(`INSERT INTO sessions VALUES (?, ?, ?) ON CONFLICT DO UPDATE SET state = excluded.state`, number, state)
}

// Append adds an entry. A position that is taken fails the transaction, so history cannot change.
func (b *Batch) Append(session, position int, e *transcript.Entry) {
	b.add(`INSERT INTO entries VALUES (?, ?, ?, ?)`, session, position, e)
}

// PutMail stores the body of a message that has entered a mailbox.
func (b *Batch) PutMail(id int, body any) { b.add(`INSERT INTO mail VALUES (?, ?, ?)`, id, body) }

// DropMail forgets a message that has left its mailbox.
func (b *Batch) DropMail(id int) { b.add(`DELETE FROM mail WHERE conversation = ? AND id = ?`, id) }

// PutPrefix stores tools and a system prompt once, however many sessions have them.
func (b *Batch) PutPrefix(hash string, prefix any) {
	b.add(`INSERT OR IGNORE INTO prefixes VALUES (?, ?, ?)`, hash, prefix)
}

// PutReceipt records a report's delivery (R7). A second delivery under one key fails the transaction.
func (b *Batch) PutReceipt(key string, at time.Time) {
	b.add(`INSERT INTO receipts VALUES (?, ?, ?)`, key, at)
}

// Commit writes all of the batch or none of it.
func (s *Store) Commit(key Key, b *Batch) error {
	return s.write(func() error { return s.apply(key, b) })
}

// Create adds a conversation, together with its first batch.
func (s *Store) Create(h Header, b *Batch) (key Key, err error) {
	err = s.write(func() error {
		err := s.exec(`INSERT INTO conversations VALUES (NULL, ?, ?, '', ?, 0, ?, '{}')`, h.ID, h.Cwd, h.Updated, h.Owner)
		if err != nil {
			return err
		}
		key = Key(s.conn.LastInsertRowID())
		return s.apply(key, b)
	})
	return key, err
}

func (s *Store) apply(key Key, b *Batch) error {
	for _, w := range b.writes {
		w.args[0] = int64(key)
		if err := s.exec(w.sql, w.args...); err != nil {
			return err
		}
	}
	return nil
}

// Delete removes a conversation and overwrites the space it took. The caller holds its lock.
func (s *Store) Delete(id string) error {
	return s.write(func() error {
		if err := s.conn.Exec(`PRAGMA secure_delete = ON`); err != nil {
			return err
		}
		defer func() { _ = s.conn.Exec(`PRAGMA secure_delete = OFF`) }()
		if err := s.exec(`DELETE FROM conversations WHERE id = ?`, id); err != nil {
			return err
		}
		if s.conn.Changes() == 0 {
			return ErrNotFound
		}
		return nil
	})
}

// ExpireReceipts drops receipts older than the time given. Whether a report is
// owed is part of a session's state, so this never causes a redelivery (R7).
func (s *Store) ExpireReceipts(before time.Time) error {
	return s.write(func() error { return s.exec(`DELETE FROM receipts WHERE at < ?`, before) })
}
