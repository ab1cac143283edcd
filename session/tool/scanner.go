package tool

import (
	"bytes"
	"context"
	"errors"
	"io"
	"slices"
)

var errBinary = errors.New("it is a binary file")

// A scanner reads files in pieces of whole lines, reusing one buffer.
type scanner struct{ buffer []byte }

// scan passes a file's text to visit, as Read shows it, until visit returns
// false. If whole is set, there is just one piece.
func (s *scanner) scan(ctx context.Context, path string, whole bool, visit func(text []byte) bool) error {
	f, err := openForSearch(path)
	if err != nil {
		return err
	}
	defer f.Close()
	if s.buffer == nil {
		s.buffer = make([]byte, 64<<10)
	}
	var r io.Reader = f
	// The first read is short, since it may be all that is needed.
	held, err := io.ReadAtLeast(r, s.buffer[:16<<10], 1)
	if head := s.buffer[:held]; isBinary(head) {
		return errBinary
	} else if hasBOM(head) {
		r, held = withoutBOM(io.MultiReader(bytes.NewReader(slices.Clone(head)), f)), 0
	}
	for searched := 0; err == nil; { // the buffer has no newline before searched
		if i := bytes.LastIndexByte(s.buffer[searched:held], '\n'); i >= 0 && !whole {
			end := searched + i + 1
			if !visit(stripCR(s.buffer[:end])) {
				return nil
			}
			held = copy(s.buffer, s.buffer[end:held])
		}
		if searched = held; held > maxFileBytes {
			return errors.New("a line, or with multiline the file, is over 32 MiB")
		}
		if held == len(s.buffer) {
			s.buffer = append(s.buffer, make([]byte, min(held, maxFileBytes+1-held))...)
		}
		if err = ctx.Err(); err == nil {
			var n int
			n, err = r.Read(s.buffer[held:])
			held += n
		}
	}
	if !errors.Is(err, io.EOF) {
		return err
	}
	if held > 0 {
		visit(stripCR(s.buffer[:held]))
	}
	return nil
}

// stripCR turns CRLF into LF in place, so that "$" matches in either kind of file.
func stripCR(text []byte) []byte {
	if bytes.IndexByte(text, '\r') < 0 {
		return text
	}
	out := text[:0]
	for line := range bytes.Lines(text) {
		if bare, ok := bytes.CutSuffix(line, []byte("\r\n")); ok {
			out = append(append(out, bare...), '\n')
		} else {
			out = append(out, line...)
		}
	}
	return out
}
