package store

import (
	"errors"
	"fmt"
	"path/filepath"

	"github.com/gofrs/flock"
	"github.com/ncruces/go-sqlite3"
)

// applicationID marks the file as Brood's: "Brod".
const applicationID = 0x42726f64

// migrations[n] turns format n into format n+1. A released one never changes.
var migrations = [...]string{`
CREATE TABLE conversations (
	key     INTEGER PRIMARY KEY AUTOINCREMENT,
	id      TEXT NOT NULL UNIQUE,
	cwd     TEXT NOT NULL,
	title   TEXT NOT NULL,    -- empty until the person has written
	updated INTEGER NOT NULL, -- microseconds since 1970, like every time here
	busy    INTEGER NOT NULL, -- a run was open at the last commit
	owner   INTEGER NOT NULL, -- the last process to take the lock
	state   TEXT NOT NULL
);
CREATE INDEX conversations_by_time ON conversations (updated);
CREATE INDEX conversations_by_folder ON conversations (cwd, updated);
CREATE INDEX conversations_to_recover ON conversations (id) WHERE busy;

CREATE TABLE sessions (
	conversation INTEGER NOT NULL REFERENCES conversations ON DELETE CASCADE,
	number       INTEGER NOT NULL,
	state        TEXT NOT NULL,
	PRIMARY KEY (conversation, number)
);
CREATE TABLE entries (
	conversation INTEGER NOT NULL REFERENCES conversations ON DELETE CASCADE,
	session      INTEGER NOT NULL,
	position     INTEGER NOT NULL,
	body         TEXT NOT NULL,
	PRIMARY KEY (conversation, session, position)
);
CREATE TABLE mail (
	conversation INTEGER NOT NULL REFERENCES conversations ON DELETE CASCADE,
	id           INTEGER NOT NULL,
	body         TEXT NOT NULL,
	PRIMARY KEY (conversation, id)
);
CREATE TABLE prefixes (
	conversation INTEGER NOT NULL REFERENCES conversations ON DELETE CASCADE,
	hash         TEXT NOT NULL,
	body         TEXT NOT NULL,
	PRIMARY KEY (conversation, hash)
);
CREATE TABLE receipts (
	conversation INTEGER NOT NULL REFERENCES conversations ON DELETE CASCADE,
	key          TEXT NOT NULL,
	at           INTEGER NOT NULL,
	PRIMARY KEY (conversation, key)
) WITHOUT ROWID;
`}

// Format is the store format that this Brood writes.
const Format = len(migrations)

var (
	errNewer   = errors.New("it was written by a newer Brood")
	errForeign = errors.New("it is a database of some other program")
)

// format reads the file's format, and refuses one that this Brood must not write to.
func (s *Store) format() (format int, err error) {
	err = s.query(func(row *sqlite3.Stmt) error {
		format = row.ColumnInt(0)
		switch ours, empty := row.ColumnInt(1) == applicationID, row.ColumnInt(1) == 0 && row.ColumnInt(2) == 0; {
		case !ours && (format != 0 || !empty):
			return errForeign
		case format > Format:
			return fmt.Errorf("%w (format %d; this one knows %d)", errNewer, format, Format)
		}
		return nil
	}, `SELECT user_version, application_id, (SELECT count(*) FROM sqlite_schema) FROM pragma_user_version, pragma_application_id`)
	return format, err
}

func (s *Store) migrate() error {
	if format, err := s.format(); err != nil || format == Format {
		return err
	}
	// SQLite does not wait for another process while it changes the journal mode.
	lock := flock.New(filepath.Join(s.dir, locksDir, "schema"))
	if err := lock.Lock(); err != nil {
		return err
	}
	defer lock.Close()
	if err := s.conn.Exec(`PRAGMA journal_mode = WAL`); err != nil {
		return err
	}
	return s.within("BEGIN IMMEDIATE", func() error {
		format, err := s.format()
		for ; err == nil && format < Format; format++ {
			err = s.conn.Exec(migrations[format] + fmt.Sprintf(`PRAGMA user_version = %d; PRAGMA application_id = %d`, format+1, applicationID))
		}
		return err
	})
}
