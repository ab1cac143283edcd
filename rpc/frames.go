package rpc

import (
	"bufio"
	"bytes"
	"errors"
	"fmt"
	"io"
	"strconv"
	"sync"
	"sync/atomic"
)

const (
	// MaxMessage is the size of the largest message that a client may send (I5).
	MaxMessage    = 32 << 20
	maxHeaderLine = 8 << 10
	// sampleSize is how much of an oversized message is kept, to find its id.
	sampleSize = 4 << 10
)

var errHeader = errors.New(`a message must begin with "Content-Length: N" and an empty line`)

// oversizeError stands for a message that was too large, and is skipped.
type oversizeError struct{ head []byte }

func (*oversizeError) Error() string {
	return fmt.Sprintf("the message is larger than %d MiB", MaxMessage>>20)
}

// frames cuts a byte stream into messages, by headers or by lines (I2).
type frames struct {
	in      *bufio.Reader
	begun   bool
	headers atomic.Bool
	// unread is the rest of an oversized message, which is refused before it is skipped.
	unread int64

	writing sync.Mutex
	out     *bufio.Writer
}

func newFrames(in io.Reader, out io.Writer) *frames {
	return &frames{in: bufio.NewReaderSize(in, 64<<10), out: bufio.NewWriterSize(out, 64<<10)}
}

// read returns the next message. Reading can go on after errHeader and an oversizeError.
func (f *frames) read() ([]byte, error) {
	if !f.begun {
		first, err := f.in.Peek(1)
		if err != nil {
			return nil, err
		}
		f.begun = true
		f.headers.Store(first[0] == 'C' || first[0] == 'c')
	}
	if f.headers.Load() {
		return f.readCounted()
	}
	for {
		line, long, err := f.readLine(MaxMessage)
		switch {
		case long:
			return nil, &oversizeError{line[:sampleSize]}
		case len(bytes.TrimSpace(line)) > 0:
			return bytes.TrimPrefix(line, []byte("\uFEFF")), nil
		case err != nil:
			return nil, err
		}
	}
}

func (f *frames) readCounted() ([]byte, error) {
	if _, err := io.CopyN(io.Discard, f.in, f.unread); err != nil {
		return nil, err
	}
	f.unread = 0
	size, err := f.readHeaders()
	if err != nil {
		return nil, err
	}
	keep := size
	if size > MaxMessage {
		keep = sampleSize
	}
	body := make([]byte, keep)
	if _, err := io.ReadFull(f.in, body); err != nil {
		return nil, err
	}
	if keep == size {
		return body, nil
	}
	f.unread = size - keep
	return nil, &oversizeError{body}
}

// readHeaders reads one block of headers and returns the length that it states.
func (f *frames) readHeaders() (int64, error) {
	name := []byte("content-length:")
	size, seen := int64(-1), false
	for {
		line, _, err := f.readLine(maxHeaderLine)
		if err != nil {
			return 0, err
		}
		line = bytes.ToLower(bytes.TrimSpace(line))
		if len(line) == 0 && seen {
			break
		}
		seen = seen || len(line) > 0
		// The name need not start the line: the rest of a miscounted message may stand before it.
		if at := bytes.LastIndex(line, name); at >= 0 {
			if size, err = strconv.ParseInt(string(bytes.TrimSpace(line[at+len(name):])), 10, 64); err != nil {
				size = -1
			}
		}
	}
	if size < 0 {
		return 0, errHeader
	}
	return size, nil
}

// readLine consumes one line. It keeps little more than limit bytes of it, and says whether it was longer.
func (f *frames) readLine(limit int) (line []byte, long bool, err error) {
	var parts [][]byte
	for size := 0; ; {
		part, err := f.in.ReadSlice('\n')
		if size <= limit+1 {
			parts = append(parts, bytes.Clone(part))
			size += len(part)
		}
		if !errors.Is(err, bufio.ErrBufferFull) {
			line = bytes.TrimSuffix(bytes.TrimSuffix(bytes.Join(parts, nil), []byte("\n")), []byte("\r"))
			return line, len(line) > limit, err
		}
	}
}

// write sends one message, and blocks for as long as the client does not read.
func (f *frames) write(message []byte) error {
	f.writing.Lock()
	defer f.writing.Unlock()
	if f.headers.Load() {
		fmt.Fprintf(f.out, "Content-Length: %d\r\n\r\n%s", len(message), message)
	} else {
		fmt.Fprintf(f.out, "%s\n", message)
	}
	return f.out.Flush()
}
