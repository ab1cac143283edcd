package process

import (
	"fmt"
	"os"
	"os/exec"
	"strconv"
	"sync"
	"syscall"
)

// watchdogScript waits for its stdin to close, which happens however Brood dies,
// and then ends every process whose mark begins with $1. A shell is a tenth of
// the size of a second Brood, and needs no message for each command. It ignores
// TERM so that it outlasts a Brood that is itself being ended as part of a tree.
const watchdogScript = `trap '' HUP INT TERM
read -r _
signal=TERM tries=0
while [ $((tries += 1)) -le 100 ]; do
  files=$(grep -las -e "^Max file locks  *$1[0-9]\{9\} " -e "` + markVariable + `=$1[0-9]\{9\}" /proc/[0-9]*/limits /proc/[0-9]*/environ)
  found=
  for file in $files; do
    pid=${file#/proc/} pid=${pid%/*}
    read -r stat <"/proc/$pid/stat" || continue
    case ${stat##*) } in Z*) kill -KILL "$pid" ;; *) kill -$signal "$pid" && found=1 ;; esac
  done
  [ "$found" ] || [ $tries = 1 ] || break
  [ -z "$found" ] || sleep 0.1
  signal=KILL
done`

var watchdog struct {
	sync.Mutex
	pid  int
	line *os.File // held open for as long as Brood lives
}

// ensureWatchdog starts this process's one watchdog if it is not running (I7).
func ensureWatchdog(path string) error {
	watchdog.Lock()
	defer watchdog.Unlock()
	if watchdog.line != nil {
		if exited, _ := syscall.Wait4(watchdog.pid, nil, syscall.WNOHANG, nil); exited == 0 {
			return nil
		}
		_ = watchdog.line.Close()
		watchdog.line = nil
	}
	r, w, err := os.Pipe()
	if err != nil {
		return err
	}
	defer r.Close()
	cmd := exec.Command("/bin/sh", "-c", watchdogScript, "brood-watchdog", strconv.FormatUint(owner(), 10))
	cmd.Stdin, cmd.Dir, cmd.Env = r, "/", []string{"PATH=/usr/bin:/bin:" + path}
	cmd.SysProcAttr = &syscall.SysProcAttr{Setsid: true}
	if err := cmd.Start(); err != nil {
		_ = w.Close()
		return fmt.Errorf("start the watchdog that ends commands if Brood is killed: %w", err)
	}
	watchdog.pid, watchdog.line = cmd.Process.Pid, w
	return cmd.Process.Release()
}
