// Package process runs a command as a tree of processes that can be ended for certain.
package process

import (
	"context"
	"io"
	"os"
	"os/exec"
	"sync"
	"time"
)

const (
	// grace is how long processes have to clean up between TERM and KILL.
	grace = 500 * time.Millisecond
	// patience bounds the wait for a killed process that the kernel cannot end,
	// such as one blocked on a dead network mount.
	patience = 10 * time.Second
)

// A Tree is a command's process, its leader, and all that descend from it.
// Its owner must call End, even after the leader has exited.
type Tree struct {
	members // how this platform finds the processes
	leader  *os.Process
	outputs []*output
	done    chan struct{}
	code    int
}

// Start starts cmd, which must have no context, apart from Brood's terminal.
// A nil cmd.Env is an empty environment, so provider keys cannot leak by
// omission (P5). The tree calls cmd.Wait; the caller must not.
//
// Stdout and Stderr may be files, used as they are, or other writers, which get
// all that was written before the leader exited and nothing once Done is closed.
func Start(cmd *exec.Cmd) (*Tree, error) {
	t := &Tree{done: make(chan struct{})}
	cmd.Env = append([]string{}, cmd.Env...)
	cmd.WaitDelay = grace // a descendant may hold stdin open without reading it
	err := t.capture(cmd)
	if err == nil {
		err = t.start(cmd)
	}
	for _, o := range t.outputs {
		o.begin()
	}
	if err != nil {
		return nil, err
	}
	t.leader = cmd.Process
	go t.wait(cmd)
	return t, nil
}

func (t *Tree) capture(cmd *exec.Cmd) error {
	shared := cmd.Stdout == cmd.Stderr
	for _, stream := range []*io.Writer{&cmd.Stdout, &cmd.Stderr} {
		if _, isFile := (*stream).(*os.File); isFile || *stream == nil {
			continue
		}
		o, err := newOutput(*stream)
		if err != nil {
			return err
		}
		t.outputs, *stream = append(t.outputs, o), o.writeEnd
		if shared {
			cmd.Stderr = cmd.Stdout
		}
	}
	return nil
}

func (t *Tree) wait(cmd *exec.Cmd) {
	_ = cmd.Wait() // the exit code says all that callers need
	t.code = exitCode(cmd.ProcessState)
	t.reaped()
	for _, o := range t.outputs {
		o.finish()
	}
	close(t.done)
}

// PID returns the leader's process id.
func (t *Tree) PID() int { return t.leader.Pid }

// Done is closed once the leader has exited and its output has been delivered.
// Descendants may still be running.
func (t *Tree) Done() <-chan struct{} { return t.done }

// Wait returns the leader's exit code: 128+N for signal N, as shells have it.
// If ctx ends first, Wait ends the tree and also returns ctx's error.
func (t *Tree) Wait(ctx context.Context) (int, error) {
	select {
	case <-t.done:
		return t.code, nil
	case <-ctx.Done():
		t.End()
		select {
		case <-t.done:
			return t.code, ctx.Err()
		default:
			return -1, ctx.Err()
		}
	}
}

// End asks every process of the tree to stop, kills those that remain after
// half a second, and returns once they are gone. It may be called repeatedly
// and concurrently.
func (t *Tree) End() { end([]*Tree{t}) }

func end(trees []*Tree) {
	if len(trees) == 0 {
		return
	}
	began := time.Now()
	for pause := 200 * time.Microsecond; time.Since(began) < patience; pause = min(2*pause, 20*time.Millisecond) {
		if !signal(trees, time.Since(began) > grace) {
			break
		}
		time.Sleep(pause)
	}
	ctx, cancel := context.WithTimeout(context.Background(), patience)
	defer cancel()
	for _, t := range trees {
		select {
		case <-t.done:
		case <-ctx.Done():
		}
		for _, o := range t.outputs {
			o.close()
		}
		t.release()
	}
}

// Run starts cmd, waits as Wait does, and ends whatever the command left behind.
func Run(ctx context.Context, cmd *exec.Cmd) (int, error) {
	t, err := Start(cmd)
	if err != nil {
		return -1, err
	}
	defer t.End()
	return t.Wait(ctx)
}

// A Group owns trees, so that what their commands leave behind ends with their
// owner. The zero value is ready for use.
type Group struct {
	mu    sync.Mutex
	trees []*Tree
}

// Start starts cmd as a tree of the group.
func (g *Group) Start(cmd *exec.Cmd) (*Tree, error) {
	g.mu.Lock()
	defer g.mu.Unlock()
	t, err := Start(cmd)
	if err == nil {
		g.trees = append(g.trees, t)
	}
	return t, err
}

// End ends all of the group's trees together. The group can be used again.
func (g *Group) End() {
	g.mu.Lock()
	defer g.mu.Unlock()
	end(g.trees)
	g.trees = nil
}
