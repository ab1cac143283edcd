package tool

import (
	"bytes"
	"fmt"
	"strings"
	"sync"

	"github.com/brood/brood/catalog/cut"
)

// A capture keeps the two ends of a stream, where commands say what they are
// doing and how it went.
type capture struct {
	mu   sync.Mutex
	head []byte
	window
}

func (c *capture) Write(p []byte) (int, error) {
	c.mu.Lock()
	defer c.mu.Unlock()
	c.head = append(c.head, p[:min(len(p), maxOutputBytes-len(c.head))]...)
	c.add(p, maxOutputBytes)
	return len(p), nil
}

func (c *capture) size() int64 {
	c.mu.Lock()
	defer c.mu.Unlock()
	return c.total
}

// text returns the stream in about room bytes, cut between lines where it has any.
func (c *capture) text(room int) string {
	c.mu.Lock()
	defer c.mu.Unlock()
	if c.total <= int64(room) {
		return strings.TrimRight(terminalText(c.head), " \t\r\n")
	}
	const longLine = 500
	head, tail := c.head[:cut.Boundary(c.head, room/2)], c.last(room/2)
	if i := bytes.LastIndexByte(head, '\n'); i >= len(head)-longLine {
		head = head[:i]
	}
	if i := bytes.IndexByte(tail, '\n'); i < longLine {
		tail = tail[i+1:]
	}
	return fmt.Sprintf("%s\n[… %d bytes cut here. To see them, filter the output, or redirect it to a file and Read or Grep that. …]\n%s",
		terminalText(head), c.total-int64(len(head)+len(tail)), strings.TrimRight(terminalText(tail), " \t\r\n"))
}
