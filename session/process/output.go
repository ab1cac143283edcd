package process

import (
	"errors"
	"io"
	"os"
	"sync"
)

// An output carries one of a command's streams to a writer. Unlike os/exec's
// copying, it does not wait for descendants that keep the pipe open, and it goes
// on draining the pipe for them, so that they neither block nor get SIGPIPE.
type output struct {
	readEnd, writeEnd *os.File
	delivered         chan struct{} // closed when all that the leader wrote has been read

	mu sync.Mutex
	to io.Writer
}

var buffers = sync.Pool{New: func() any { return new([32 << 10]byte) }}

func newOutput(to io.Writer) (*output, error) {
	r, w, err := os.Pipe()
	return &output{readEnd: r, writeEnd: w, delivered: make(chan struct{}), to: to}, err
}

func (o *output) begin() {
	_ = o.writeEnd.Close()
	go o.pump()
}

func (o *output) pump() {
	buffer := buffers.Get().(*[32 << 10]byte)
	defer buffers.Put(buffer)
	defer o.close()
	if errors.Is(o.copy(buffer[:]), os.ErrDeadlineExceeded) {
		o.drain(buffer[:])
	}
	o.detach()
	close(o.delivered)
	_ = o.copy(buffer[:])
}

func (o *output) copy(buffer []byte) error {
	for {
		n, err := o.readEnd.Read(buffer)
		if err != nil {
			return err
		}
		o.write(buffer[:n])
	}
}

func (o *output) write(p []byte) {
	o.mu.Lock()
	defer o.mu.Unlock()
	_, _ = o.to.Write(p) // a writer that is full must not stall the command
}

func (o *output) detach() {
	o.mu.Lock()
	defer o.mu.Unlock()
	o.to = io.Discard
}

func (o *output) close() { _ = o.readEnd.Close() }
