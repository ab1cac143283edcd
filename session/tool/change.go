package tool

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"hash/crc32"
	"io"
	"io/fs"
	"strings"
	"sync"

	"github.com/aymanbagabas/go-udiff"

	"github.com/brood/brood/catalog/cut"
)

// A change is a Write or an Edit: a rewrite of one file's text, carried out only
// if the file is as the session last saw it (X1).
type change struct {
	workspace *Workspace
	file      target
	verb      string
	// given is the call's input, for hooks.
	given Fields
	// rewrite returns the new text and a sentence for the model.
	rewrite func(old *original) (text, outcome string, err error)
}

// An original is a file before a change.
type original struct {
	info fs.FileInfo // nil if there is no file
	text string      // decoded, with its own line endings
	encoding
}

// fileLocks make a check and its write one step among the sessions of this process.
var fileLocks [64]sync.Mutex

var errStale = errors.New("it has changed since you read it, through a command, another agent or the person. Read it again first")

func (c change) call() *Call {
	return &Call{Writes: []string{c.file.path}, Diff: c.diff, Run: c.run}
}

func (c change) run(context.Context) Result {
	// Letter case is folded because some file systems fold it.
	lock := &fileLocks[crc32.ChecksumIEEE([]byte(strings.ToLower(c.file.real)))%uint32(len(fileLocks))]
	lock.Lock()
	defer lock.Unlock()
	old, text, outcome, err := c.plan()
	if errors.Is(err, errDeleted) {
		c.workspace.remember(c.file.real, "") // now the session knows
	}
	if err != nil {
		return c.file.failed(c.verb, err)
	}
	fields := func() Fields { return c.fields(old, text) }
	if old.info != nil && text == old.text {
		return Result{Text: c.file.path + " already has that content; nothing was written. Line endings are always kept.", Fields: fields}
	}
	data := old.encode(text)
	if len(data) > maxFileBytes {
		return c.file.failed(c.verb, errTooLarge)
	}
	if err := save(c.file.real, data, old); err != nil {
		return c.file.failed(c.verb, err)
	}
	if others := otherNames(old.info); others > 0 {
		outcome += fmt.Sprintf(" The file has %s, which changed with it.", plural(others, "other hard link"))
	}
	c.workspace.remember(c.file.real, fingerprint(data))
	return Result{Text: outcome, Changed: []string{c.file.path}, Fields: fields, Reread: func() string { return c.reread(text) }}
}

// maxRereadBytes is the longest diff that stands in for reading a file again.
const maxRereadBytes = 8 << 10

// reread spares a session whose edits are followed by a formatter a refusal and a Read for each.
func (c change) reread(written string) string {
	f, _, err := c.file.open()
	if err != nil {
		return ""
	}
	defer f.Close()
	data, err := io.ReadAll(io.LimitReader(f, maxFileBytes+1))
	if err != nil || fingerprint(data) == c.workspace.recall(c.file.real) {
		return ""
	}
	note := c.file.path + " changed again while hooks ran. "
	if now, _, err := decodeFile(data); err == nil && len(data) <= maxFileBytes {
		if diff := udiff.Unified("yours", "now", withLF(written), withLF(now)); len(diff) <= maxRereadBytes {
			c.workspace.remember(c.file.real, fingerprint(data))
			return note + "This is all that changed, so you need not read it:\n" + cmp.Or(validText(diff), "Its line endings or encoding.")
		}
	}
	return note + "Read it before you change it further."
}

func (c change) plan() (old *original, text, outcome string, err error) {
	if old, err = c.load(); err == nil {
		text, outcome, err = c.rewrite(old)
	}
	return old, text, outcome, err
}

var (
	errDeleted  = errors.New("it has been deleted or moved since you read it. To create it anew, call Write again")
	errTooLarge = errors.New("a file over 32 MiB can only be changed by a command")
)

func (c change) load() (*original, error) {
	seen := c.workspace.recall(c.file.real)
	f, info, err := c.file.open()
	switch {
	case errors.Is(err, fs.ErrNotExist) && seen != "":
		return nil, errDeleted
	case errors.Is(err, fs.ErrNotExist):
		return &original{}, nil
	case err != nil:
		return nil, err
	}
	defer f.Close()
	switch {
	case info.Size() > maxFileBytes:
		return nil, errTooLarge
	case seen == "" && info.Size() > 0:
		return nil, errors.New("it exists and you have not read it. Read it first")
	case info.Mode().Perm()&0o222 == 0:
		return nil, errors.New("it is read-only")
	}
	data := make([]byte, info.Size())
	if _, err := io.ReadFull(f, data); err != nil {
		return nil, err
	}
	if seen != "" && seen != fingerprint(data) {
		return nil, errStale
	}
	old := &original{info: info}
	old.text, old.encoding, err = decodeFile(data)
	return old, err
}

// maxDiffBytes bounds each side of the diff in a permission prompt.
const maxDiffBytes = 1 << 20

func (c change) diff() (Diff, error) {
	old, text, _, err := c.plan()
	if err != nil {
		return Diff{}, errors.New(c.file.failed(c.verb, err).Text)
	}
	before, after := old.text, text
	if max(len(before), len(after)) > maxDiffBytes { // show only the lines around the change
		const around = 1000
		prefix, suffix := commonEnds(before, after)
		prefix, suffix = strings.LastIndexByte(before[:max(0, prefix-around)], '\n')+1, max(0, suffix-around)
		before, after = before[prefix:len(before)-suffix], after[prefix:len(after)-suffix]
	}
	return Diff{
		Path: c.file.path, Created: old.info == nil,
		Old: validText(cut.Short(before, maxDiffBytes)), New: validText(cut.Short(after, maxDiffBytes)),
	}, nil
}
