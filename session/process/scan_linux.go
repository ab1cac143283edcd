package process

import (
	"bytes"
	"math/rand/v2"
	"os"
	"os/exec"
	"slices"
	"strconv"
	"sync"
	"sync/atomic"

	"golang.org/x/sys/unix"

	"github.com/brood/brood/catalog/environ"
)

// On Linux a tree's mark is its soft RLIMIT_LOCKS. The kernel has not enforced
// that limit since 2.4, but every descendant inherits it: through setsid, double
// forks, `env -i` and daemons that overwrite their environment. It costs no
// supervisor process and no privilege, and one system call reads it.
//
// A mark has 18 digits: nine that name this Brood process, and a serial number.
const (
	markVariable = "BROOD_TREE"
	serials      = 1e9
	// scriptPrologue marks bash before it can fork, which startMarked cannot promise.
	scriptPrologue = `ulimit -Sx "$` + markVariable + `" 2>/dev/null; `
)

var (
	owner  = sync.OnceValue(func() uint64 { return 1e8 + rand.Uint64N(9e8) })
	serial atomic.Uint64
)

type identity struct{ mark uint64 }

func (t *Tree) tag() string { return markVariable + "=" + strconv.FormatUint(t.mark, 10) }

func (t *Tree) startMarked(cmd *exec.Cmd) error {
	if err := ensureWatchdog(environ.Get(cmd.Env, "PATH")); err != nil {
		return err
	}
	t.mark = owner()*serials + serial.Add(1)%serials
	cmd.Env = append(cmd.Env, t.tag())
	if err := cmd.Start(); err != nil {
		return err
	}
	// Where this is refused, the session still identifies the tree.
	_ = unix.Prlimit(cmd.Process.Pid, unix.RLIMIT_LOCKS, &unix.Rlimit{Cur: t.mark, Max: unix.RLIM_INFINITY}, nil)
	return nil
}

func (t *Tree) reaped() { t.exited.Store(true) }

// scan visits every live process of the trees.
func scan(trees []*Tree, visit func(*Tree, int)) {
	byMark, bySession := map[uint64]*Tree{}, map[int]*Tree{}
	for _, t := range trees {
		if !t.empty.Load() {
			byMark[t.mark], bySession[t.PID()] = t, t
		}
	}
	if len(byMark) == 0 {
		return
	}
	pids, err := processIDs()
	if err != nil { // out of descriptors, or no /proc: the process group is all there is to go by
		for pid, t := range bySession {
			if !t.exited.Load() {
				visit(t, -pid)
			}
		}
	}
	for _, pid := range pids {
		t := byMark[markOf(pid)]
		if t == nil {
			session, _ := unix.Getsid(pid)
			// Once the leader is gone, its id may come to name a stranger's session.
			if t = bySession[session]; t == nil || t.exited.Load() && !bytes.Contains(procFile(pid, "environ"), []byte(t.tag())) {
				continue
			}
		}
		if running(pid) {
			visit(t, pid)
		}
	}
}

func processIDs() ([]int, error) {
	proc, err := os.Open("/proc")
	if err != nil {
		return nil, err
	}
	defer proc.Close()
	names, err := proc.Readdirnames(-1)
	pids := make([]int, 0, len(names))
	for _, name := range names {
		if pid, err := strconv.Atoi(name); err == nil {
			pids = append(pids, pid)
		}
	}
	slices.Sort(pids) // parents first, so that a shell does not go on to its next command
	return pids, err
}

func markOf(pid int) uint64 {
	var limit unix.Rlimit
	if unix.Prlimit(pid, unix.RLIMIT_LOCKS, nil, &limit) == unix.EPERM && unix.Kill(pid, 0) == nil {
		// A set-group-id program such as ssh-agent shows its limits only in /proc.
		_, rest, _ := bytes.Cut(procFile(pid, "limits"), []byte("Max file locks"))
		if fields := bytes.Fields(rest); len(fields) > 0 {
			limit.Cur, _ = strconv.ParseUint(string(fields[0]), 10, 64)
		}
	}
	return limit.Cur
}

// running is false for a zombie, which in a container may never be reaped.
func running(pid int) bool {
	stat := procFile(pid, "stat")
	fields := bytes.Fields(stat[bytes.LastIndexByte(stat, ')')+1:])
	const state, threads = 0, 17
	return len(fields) > threads && (string(fields[state]) != "Z" || string(fields[threads]) != "1")
}

// procFile is empty for a process that has gone.
func procFile(pid int, name string) []byte {
	data, _ := os.ReadFile("/proc/" + strconv.Itoa(pid) + "/" + name)
	return data
}
