package process

import (
	"bytes"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"strconv"
)

// HideEnvironment blanks the block that /proc/<pid>/environ shows, so that no command finds
// provider keys there (P5), not even root's. Go has its own copy, so os.Environ is unchanged.
// All of it goes, since settings that are read later can make any variable a key. Only the
// mark stays, by which an outer Brood finds this one.
func HideEnvironment() error {
	stat, err := os.ReadFile("/proc/self/stat")
	if errors.Is(err, fs.ErrNotExist) {
		return nil // with no /proc there is nowhere to read it
	} else if err != nil {
		return err
	}
	const envStart, envEnd = 47, 48 // fields 50 and 51 of proc_pid_stat(5)
	fields := bytes.Fields(stat[bytes.LastIndexByte(stat, ')')+1:])
	if len(fields) <= envEnd {
		return errors.New("/proc/self/stat does not say where it is")
	}
	start, _ := strconv.ParseInt(string(fields[envStart]), 10, 64)
	end, _ := strconv.ParseInt(string(fields[envEnd]), 10, 64)
	if start == 0 || end < start {
		return fmt.Errorf("/proc/self/stat places it at %d to %d", start, end)
	}
	block := make([]byte, end-start)
	if mark := os.Getenv(markVariable); mark != "" {
		copy(block, markVariable+"="+mark)
	}
	memory, err := os.OpenFile("/proc/self/mem", os.O_WRONLY, 0)
	if err != nil {
		return err
	}
	_, err = memory.WriteAt(block, start)
	return errors.Join(err, memory.Close())
}
