package mcp

import (
	"bufio"
	"bytes"
	"cmp"
	"io"
	"strings"
	"sync"
)

// maxMessage bounds one message from a server.
const maxMessage = 32 << 20

// jsonLines drops the lines of a server's output that are no messages. Servers
// often print a banner or a log there, which would end the SDK's session.
type jsonLines struct {
	io.Closer
	lines *bufio.Scanner
	rest  []byte
}

func newJSONLines(r io.ReadCloser) *jsonLines {
	lines := bufio.NewScanner(r)
	lines.Buffer(nil, maxMessage)
	return &jsonLines{Closer: r, lines: lines}
}

func (j *jsonLines) Read(p []byte) (int, error) {
	for len(j.rest) == 0 {
		if !j.lines.Scan() {
			return 0, cmp.Or(j.lines.Err(), io.EOF)
		}
		if line := bytes.TrimSpace(j.lines.Bytes()); bytes.HasPrefix(line, []byte("{")) && bytes.Contains(line, []byte(`"jsonrpc"`)) {
			j.rest = append(bytes.Clone(line), '\n')
		}
	}
	n := copy(p, j.rest)
	j.rest = j.rest[n:]
	return n, nil
}

// A tail keeps the last bytes written to it: size of them, or else 1 KiB.
type tail struct {
	size int
	mu   sync.Mutex
	kept []byte
}

func (t *tail) Write(p []byte) (int, error) {
	t.mu.Lock()
	defer t.mu.Unlock()
	t.kept = append(t.kept, p...)
	t.kept = t.kept[max(0, len(t.kept)-cmp.Or(t.size, 1<<10)):]
	return len(p), nil
}

func (t *tail) String() string {
	t.mu.Lock()
	defer t.mu.Unlock()
	return strings.TrimSpace(string(t.kept))
}

// A body calls done when it is closed.
type body struct {
	io.ReadCloser
	done func()
}

func (b *body) Close() error {
	defer b.done()
	return b.ReadCloser.Close()
}
