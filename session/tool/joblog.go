package tool

import (
	"fmt"
	"sync"

	"github.com/brood/brood/catalog/cut"
)

const (
	// maxOutputBytes bounds one result of a command, a search or a job (X2).
	maxOutputBytes = 30_000
	// jobLogBytes is how much of its latest output a job keeps.
	jobLogBytes = 1 << 20
)

// A window keeps the latest bytes of a stream.
type window struct {
	kept  []byte
	total int64
}

// add appends p, keeping at least size bytes and at most about twice that.
func (w *window) add(p []byte, size int) {
	w.total += int64(len(p))
	if w.kept = append(w.kept, p...); len(w.kept) > 2*size {
		w.kept = append(w.kept[:0], w.last(size)...)
	}
}

// last returns about the latest n bytes, from the start of a character.
func (w *window) last(n int) []byte { return w.kept[cut.Boundary(w.kept, max(0, len(w.kept)-n)):] }

// A jobLog is a job's output, read while it is written.
type jobLog struct {
	mu sync.Mutex
	window
}

func (l *jobLog) Write(p []byte) (int, error) {
	l.mu.Lock()
	defer l.mu.Unlock()
	l.add(p, jobLogBytes)
	return len(p), nil
}

func (l *jobLog) page(offset int64) (text string, next int64) {
	l.mu.Lock()
	defer l.mu.Unlock()
	offset = min(max(offset, 0), l.total)
	first := l.total - int64(len(l.kept))
	if offset < first {
		text = fmt.Sprintf("[Bytes %d to %d are no longer kept. Redirect a command to a file to keep all of its output.]\n", offset, first)
		offset = first
	}
	rest := l.kept[offset-first:]
	page := rest[:cut.Boundary(rest, min(len(rest), maxOutputBytes))]
	text, next = text+terminalText(page), offset+int64(len(page))
	if next < l.total {
		text += fmt.Sprintf("\n[%d more bytes. Go on with offset %d.]", l.total-next, next)
	}
	return text, next
}

func (l *jobLog) tail(n int) string {
	l.mu.Lock()
	defer l.mu.Unlock()
	last := l.last(min(max(n, 0), maxOutputBytes))
	if earlier := l.total - int64(len(last)); earlier > 0 {
		return fmt.Sprintf("[%d earlier bytes not shown]\n%s", earlier, terminalText(last))
	}
	return terminalText(last)
}
