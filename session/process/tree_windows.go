package process

import (
	"errors"
	"fmt"
	"os"
	"os/exec"
	"sync"
	"syscall"
	"time"
	"unsafe"

	"golang.org/x/sys/windows"
)

const scriptPrologue = ""

// members is a job object, which no descendant can leave. Windows ends the job
// when its last handle closes, so it also dies with a Brood that is killed.
type members struct {
	mu  sync.Mutex
	job windows.Handle // 0 once released
}

// start creates the process suspended, so that it is in the job before it can start another.
func (t *Tree) start(cmd *exec.Cmd) (err error) {
	if t.job, err = windows.CreateJobObject(nil, nil); err != nil {
		return fmt.Errorf("create a job object: %w", err)
	}
	defer func() {
		if err != nil {
			t.release()
		}
	}()
	var limits windows.JOBOBJECT_EXTENDED_LIMIT_INFORMATION
	limits.BasicLimitInformation.LimitFlags = windows.JOB_OBJECT_LIMIT_KILL_ON_JOB_CLOSE
	if _, err := windows.SetInformationJobObject(t.job, windows.JobObjectExtendedLimitInformation,
		uintptr(unsafe.Pointer(&limits)), uint32(unsafe.Sizeof(limits))); err != nil {
		return fmt.Errorf("configure a job object: %w", err)
	}
	if cmd.SysProcAttr == nil {
		cmd.SysProcAttr = &syscall.SysProcAttr{}
	}
	cmd.SysProcAttr.CreationFlags |= windows.CREATE_SUSPENDED | windows.CREATE_NO_WINDOW
	if err := cmd.Start(); err != nil {
		return err
	}
	var adoption error
	if err := errors.Join(cmd.Process.WithHandle(func(h uintptr) { adoption = t.adopt(h) }), adoption); err != nil {
		_ = cmd.Process.Kill()
		_ = cmd.Wait()
		return fmt.Errorf("put %s in a job object: %w", cmd.Path, err)
	}
	return nil
}

var resumeProcess = sync.OnceValue(func() *windows.LazyProc {
	return windows.NewLazySystemDLL("ntdll.dll").NewProc("NtResumeProcess")
})

func (t *Tree) adopt(process uintptr) error {
	if err := windows.AssignProcessToJobObject(t.job, windows.Handle(process)); err != nil {
		return err
	}
	if status, _, _ := resumeProcess().Call(process); status != 0 {
		return windows.NTStatus(status)
	}
	return nil
}

// reaped gives up the handle of a job that is already empty.
func (t *Tree) reaped() {
	if !t.active(false) {
		t.release()
	}
}

func (t *Tree) release() {
	t.mu.Lock()
	defer t.mu.Unlock()
	if t.job != 0 {
		_ = windows.CloseHandle(t.job)
		t.job = 0
	}
}

// active reports whether the job has processes, after terminating them if asked.
func (t *Tree) active(terminate bool) bool {
	t.mu.Lock()
	defer t.mu.Unlock()
	if t.job == 0 {
		return false
	}
	if terminate {
		_ = windows.TerminateJobObject(t.job, 128+9)
	}
	var accounting struct { // JOBOBJECT_BASIC_ACCOUNTING_INFORMATION
		_      [4]int64
		_, _   uint32
		active uint32
		_      uint32
	}
	err := windows.QueryInformationJobObject(t.job, windows.JobObjectBasicAccountingInformation,
		uintptr(unsafe.Pointer(&accounting)), uint32(unsafe.Sizeof(accounting)), nil)
	return err == nil && accounting.active > 0
}

// signal always forces: Windows has no way to ask a process without a console to end.
func signal(trees []*Tree, _ bool) bool {
	found := false
	for _, t := range trees {
		found = t.active(true) || found
	}
	return found
}

func exitCode(state *os.ProcessState) int { return state.ExitCode() }

// finish waits for the end of the stream. Anonymous pipes have no deadlines, so
// when a descendant keeps one open it waits long enough to have emptied it.
func (o *output) finish() {
	select {
	case <-o.delivered:
	case <-time.After(grace):
		o.detach()
	}
}

func (o *output) drain([]byte) {}
