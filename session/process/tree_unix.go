//go:build unix

package process

import (
	"os"
	"os/exec"
	"sync"
	"sync/atomic"
	"syscall"
	"time"
)

// members identifies a tree's processes: the leader heads a session of its own,
// and where the platform allows, they carry a mark that survives leaving it.
type members struct {
	identity
	exited atomic.Bool // the leader's id is free for reuse once its session is empty
	empty  atomic.Bool // no process is left, so none can appear
	asked  sync.Map    // the process ids that have had their TERM
}

func (t *Tree) start(cmd *exec.Cmd) error {
	cmd.SysProcAttr = &syscall.SysProcAttr{Setsid: true}
	return t.startMarked(cmd)
}

func (t *Tree) release() { t.empty.Store(true) }

// signal asks or forces the trees' processes to end, and reports whether there were any.
func signal(trees []*Tree, force bool) bool {
	found := false
	visit := func(t *Tree, pid int) {
		sig := syscall.SIGKILL
		if !force {
			// Many programs take a second TERM as an order to skip their clean-up.
			sig = syscall.SIGTERM
			if _, asked := t.asked.LoadOrStore(pid, true); asked {
				sig = 0
			}
		}
		// A process that now belongs to another user is out of reach.
		if syscall.Kill(pid, sig) != syscall.EPERM {
			found = true
		}
	}
	// A scan can miss a process that forks and exits meanwhile, so "none" is checked twice.
	if scan(trees, visit); !found {
		scan(trees, visit)
	}
	return found
}

func exitCode(state *os.ProcessState) int {
	if state == nil {
		return -1
	}
	if status := state.Sys().(syscall.WaitStatus); status.Signaled() {
		return 128 + int(status.Signal())
	}
	return state.ExitCode()
}

// finish returns once what is in the pipe now has been delivered.
func (o *output) finish() {
	_ = o.readEnd.SetReadDeadline(time.Unix(1, 0)) // fails only if the pump has met the end
	<-o.delivered
}

// drain delivers what the pipe holds without waiting for more. A descendant may
// keep refilling it, so it stops at the most that a pipe can hold.
func (o *output) drain(buffer []byte) {
	_ = o.readEnd.SetReadDeadline(time.Time{})
	raw, err := o.readEnd.SyscallConn()
	if err != nil {
		return
	}
	_ = raw.Control(func(fd uintptr) {
		for total := 0; total < 1<<20; {
			n, _ := syscall.Read(int(fd), buffer)
			if n <= 0 {
				return
			}
			o.write(buffer[:n])
			total += n
		}
	})
}
