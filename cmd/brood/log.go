package main

import (
	"errors"
	"fmt"
	"io"
	"io/fs"
	"log/slog"
	"os"
	"path/filepath"
	"runtime"
	"slices"
	"strings"

	"github.com/spf13/cobra"

	"github.com/brood/brood/cmd/brood/terminal"
)

// maxLog is the size at which the log becomes the old log, replacing the one before.
const maxLog = 1 << 20

func logPath(data string) string { return filepath.Join(data, "brood.log") }

func (a *app) logCommand() *cobra.Command {
	var count uint
	command := &cobra.Command{
		Use:   "log",
		Short: "Print the version and the latest log, for a bug report",
		Long: `Print the version and the latest log, for a bug report.
The log has methods, ids, sizes, times and kinds of error. It holds no key, message or file content.`,
		Args: cobra.NoArgs,
		RunE: func(*cobra.Command, []string) error {
			p, err := a.places()
			if err != nil {
				return err
			}
			var lines []string
			for _, path := range []string{logPath(p.data) + ".old", logPath(p.data)} {
				text, err := os.ReadFile(path)
				if err != nil && !errors.Is(err, fs.ErrNotExist) {
					return err
				}
				lines = slices.AppendSeq(lines, strings.Lines(string(text)))
			}
			lines = lines[uint(len(lines))-min(count, uint(len(lines))):]
			fmt.Fprintf(a.out, "brood %s, %s, %s/%s\n", buildVersion(), runtime.Version(), runtime.GOOS, runtime.GOARCH)
			_, err = fmt.Fprint(a.out, terminal.Clean(strings.Join(lines, "")))
			return err
		},
	}
	command.Flags().UintVarP(&count, "lines", "n", 200, "print this `many` lines")
	return command
}

// newLog touches the disk only when there is a line to write.
func newLog(data string, redact func(string) string, also ...io.Writer) *slog.Logger {
	write := writerFunc(func(line []byte) (int, error) {
		clean := []byte(redact(string(line)))
		for _, w := range also {
			_, _ = w.Write(clean)
		}
		return len(line), appendLog(logPath(data), clean)
	})
	return slog.New(slog.NewTextHandler(write, nil)).With("pid", os.Getpid())
}

// appendLog opens the file for each line, since several sidecars share and rotate it.
func appendLog(path string, line []byte) error {
	info, err := os.Stat(path)
	if err != nil {
		_ = os.MkdirAll(filepath.Dir(path), 0o700)
	} else if info.Size() > maxLog {
		_ = os.Rename(path, path+".old")
	}
	file, err := os.OpenFile(path, os.O_APPEND|os.O_CREATE|os.O_WRONLY, 0o600)
	if err != nil {
		return err
	}
	_, err = file.Write(line)
	return errors.Join(err, file.Close())
}

type writerFunc func([]byte) (int, error)

func (f writerFunc) Write(p []byte) (int, error) { return f(p) }

// lossy drops lines while w is not being read: many clients never drain stderr (I6). It keeps the slices that it is given.
func lossy(w io.Writer) io.Writer {
	lines := make(chan []byte, 256)
	go func() {
		for line := range lines {
			_, _ = w.Write(line)
		}
	}()
	return writerFunc(func(line []byte) (int, error) {
		select {
		case lines <- line:
		default:
		}
		return len(line), nil
	})
}
