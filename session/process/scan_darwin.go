package process

import (
	"os/exec"
	"sync/atomic"

	"golang.org/x/sys/unix"
)

const scriptPrologue = ""

type identity struct {
	vacated atomic.Bool // the leader left its process group empty
}

// macOS has no mark that a process inherits and others can read, so a tree is
// its session and whatever descends from a process in it.
func (t *Tree) startMarked(cmd *exec.Cmd) error { return cmd.Start() }

// reaped forgets a session that is empty, before its id can name a stranger's.
func (t *Tree) reaped() {
	t.exited.Store(true)
	if unix.Kill(-t.PID(), 0) == unix.ESRCH {
		t.vacated.Store(true)
	}
}

// scan visits every live process of the trees.
func scan(trees []*Tree, visit func(*Tree, int)) {
	all, _ := unix.SysctlKinfoProcSlice("kern.proc.all")
	const zombie = 5
	parents, sessions := map[int]int{}, map[int]int{}
	for i := range all {
		if pid := int(all[i].Proc.P_pid); pid > 1 && all[i].Proc.P_stat != zombie {
			parents[pid] = int(all[i].Eproc.Ppid)
			sessions[pid], _ = unix.Getsid(pid)
		}
	}
	for _, t := range trees {
		_, reused := parents[t.PID()]
		ownsSession := !t.exited.Load() || !t.vacated.Load() && !reused
		if t.empty.Load() {
			continue
		}
		for pid := range parents {
			// The depth is bounded because the listing is not one instant's.
			for ancestor, depth := pid, 0; ancestor > 1 && depth < 256; ancestor, depth = parents[ancestor], depth+1 {
				// One that was asked to end may since have lost the parent that tied it to the tree.
				if t.wasAsked(ancestor) || ownsSession && sessions[ancestor] == t.PID() {
					visit(t, pid)
					break
				}
			}
		}
	}
}
