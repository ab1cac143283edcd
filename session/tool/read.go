package tool

import (
	"bufio"
	"bytes"
	"cmp"
	"context"
	"crypto/sha256"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"io/fs"
	"strconv"
	"sync"
	"time"

	"github.com/brood/brood/catalog/cut"
)

const (
	defaultReadLines = 2000
	// maxReadBytes is a little more than the 25,000 tokens that Claude Code shows.
	maxReadBytes = 128 << 10
	// scanTimeout bounds one Read, Glob or Grep.
	scanTimeout = time.Minute
)

func readTool() *Tool {
	return &Tool{
		Name: "Read",
		Description: "Reads a text file as numbered lines (number, tab, text), by default the first 2000, or shows a PNG, JPEG, GIF or WebP image. " +
			"Read several files in one step when you can.",
		Schema: json.RawMessage(`{"type":"object","properties":{"file_path":{"type":"string","description":"Absolute, or relative to the working directory"},` +
			`"offset":{"type":"integer","description":"First line, from 1"},` +
			`"limit":{"type":"integer","description":"Number of lines"}},"required":["file_path"]}`),
		Concurrent: true,
		prepare:    prepareRead,
	}
}

func prepareRead(w *Workspace, input json.RawMessage) (*Call, error) {
	var in struct {
		Path       string          `json:"file_path"`
		Offset     int             `json:"offset"`
		Limit      int             `json:"limit"`
		Pages      json.RawMessage `json:"pages"`
		AllowLarge json.RawMessage `json:"allow_large"` // no input widens a limit (S5)
	}
	if err := Decode(input, &in, "file_path"); err != nil {
		return nil, err
	}
	file, err := w.target("file_path", in.Path)
	if err := errors.Join(err, checkCounts(map[string]int{"offset": in.Offset, "limit": in.Limit})); err != nil {
		return nil, err
	}
	return &Call{Reads: []string{file.path}, Run: func(ctx context.Context) Result {
		result, err := read(ctx, w, file, max(in.Offset, 1), in.Limit)
		if errors.Is(err, fs.ErrNotExist) {
			w.remember(file.real, "")
			return failure("File does not exist: %s. The working directory is %s; Glob finds files by name.", file.path, w.Cwd())
		}
		if err != nil {
			return file.failed("read", err)
		}
		shown := result
		result.Fields = func() Fields { return readFields(file, max(in.Offset, 1), shown) }
		return result
	}}, nil
}

var readers = sync.Pool{New: func() any { return bufio.NewReaderSize(nil, 64<<10) }}

func read(ctx context.Context, w *Workspace, file target, first, limit int) (result Result, err error) {
	f, info, err := file.open()
	if err != nil {
		return result, err
	}
	defer f.Close()
	ctx, cancel := context.WithTimeoutCause(ctx, scanTimeout, errors.New("it took over a minute; use a command such as tail"))
	defer cancel()
	defer context.AfterFunc(ctx, func() { _ = f.Close() })()

	// The fingerprint is of the very bytes that were shown, whatever writes meanwhile.
	digest, hashed := sha256.New(), info.Size() <= maxFileBytes
	r := readers.Get().(*bufio.Reader)
	defer readers.Put(r)
	if r.Reset(f); hashed {
		r.Reset(io.TeeReader(f, digest))
	}
	head, _ := r.Peek(8000)
	switch {
	case imageType(head) != "":
		result, err = readImage(r, file.path)
	case bytes.HasPrefix(head, []byte("%PDF-")):
		err = errors.New("it is a PDF; extract its text with a command such as pdftotext")
	case isBinary(head):
		err = fmt.Errorf("it is a binary file of %d bytes; inspect it with a command such as file or xxd", info.Size())
	case hasBOM(head):
		result.Text, err = numberLines(bufio.NewReader(withoutBOM(r)), first, limit)
	default:
		result.Text, err = numberLines(r, first, limit)
	}
	seen := statFingerprint(info)
	if err == nil && hashed {
		_, err = r.Discard(maxFileBytes)
		if seen = digestFingerprint(digest.Sum(nil)); errors.Is(err, io.EOF) {
			err = nil
		}
	}
	if err = cmp.Or(context.Cause(ctx), err); err == nil {
		w.remember(file.real, seen)
	}
	return result, err
}

// numberLines shows limit lines, or by default defaultReadLines, from line first.
func numberLines(r *bufio.Reader, first, limit int) (string, error) {
	total, err := skipLines(r, first-1)
	var out []byte
	for n := first; err == nil; n++ {
		if _, err = r.Peek(1); err != nil {
			break
		}
		if n-first == cmp.Or(limit, defaultReadLines) {
			if limit == 0 {
				out = fmt.Appendf(out, "[The file goes on. Read the rest from offset %d.]\n", n)
			}
			break
		}
		start := len(out)
		out, err = appendLine(append(strconv.AppendInt(out, int64(n), 10), '\t'), r)
		if len(out) > maxReadBytes && start > 0 {
			return fmt.Sprintf("%s[Cut at 128 KiB. Read the rest from offset %d.]", out[:start], n), nil
		}
		if len(out) > maxReadBytes {
			return fmt.Sprintf("%s\n[Line %d is cut at 128 KiB: see more of it with Grep and -o, or with cut -c. Later lines start at offset %d.]",
				out[:cut.Boundary(out, maxReadBytes)], n, n+1), nil
		}
	}
	switch {
	case err != nil && !errors.Is(err, io.EOF):
		return "", err
	case len(out) > 0:
		return string(out[:len(out)-1]), nil
	case total == 0:
		return "[The file is empty.]", nil
	}
	return fmt.Sprintf("[The file has only %s.]", plural(total, "line")), nil
}

// appendLine appends r's next line and a newline, stopping once out is over maxReadBytes.
func appendLine(out []byte, r *bufio.Reader) ([]byte, error) {
	for {
		part, err := r.ReadSlice('\n')
		out = append(out, part...)
		if err == nil {
			out = bytes.TrimSuffix(out[:len(out)-1], []byte("\r"))
		}
		if !errors.Is(err, bufio.ErrBufferFull) || len(out) > maxReadBytes {
			return append(out, '\n'), err
		}
	}
}

// skipLines passes over n lines a buffer at a time, and returns how many there were.
func skipLines(r *bufio.Reader, n int) (skipped int, err error) {
	for unfinished := 0; skipped < n; {
		if _, err := r.Peek(1); err != nil {
			return skipped + unfinished, err
		}
		chunk, _ := r.Peek(r.Buffered())
		if lines := bytes.Count(chunk, newline); skipped+lines < n {
			if skipped, unfinished = skipped+lines, 0; chunk[len(chunk)-1] != '\n' {
				unfinished = 1
			}
			_, _ = r.Discard(len(chunk))
			continue
		}
		for ; skipped < n; skipped++ {
			_, _ = r.ReadSlice('\n')
		}
	}
	return skipped, nil
}

var newline = []byte{'\n'}
