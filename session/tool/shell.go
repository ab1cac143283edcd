package tool

import (
	"crypto/rand"
	"errors"
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"regexp"
	"runtime"
	"slices"
	"strings"
	"sync"
	"time"

	"github.com/brood/brood/session/process"
)

const onWindows = runtime.GOOS == "windows"

const (
	maxCommandBytes = 1 << 20
	// maxInlineBytes keeps a quoted command under Linux's limit on one argument.
	maxInlineBytes = 16 << 10
)

// A shell is a command ready to start, with the scratch files that serve it.
type shell struct {
	*exec.Cmd
	// commandFile holds a command that cannot be an argument; dirFile gets the
	// folder that the command ended in, if it moved. Either may be empty.
	commandFile, dirFile string
}

func newShell(w *Workspace, dir, command string, trackDir bool) (*shell, error) {
	if _, err := os.Stat(dir); err != nil {
		return nil, fmt.Errorf("the working directory is missing: %w", err)
	}
	s := &shell{}
	// With eval, a command that does not parse cannot swallow the code after it.
	script := "eval " + quote(" "+command)          // the space keeps a leading "-" from being an option
	if len(command) > maxInlineBytes || onWindows { // Git Bash rewrites backslashes in its arguments
		s.commandFile = scratchName("command")
		if err := os.WriteFile(s.commandFile, []byte(command), 0o600); err != nil {
			return nil, err
		}
		script = `eval " $(cat ` + quote(filepath.ToSlash(s.commandFile)) + `)"`
	}
	if trackDir {
		s.dirFile = scratchName("dir")
		pwd := "pwd"
		if onWindows {
			pwd = "pwd -W"
		}
		script = fmt.Sprintf(`brood_dir=$PWD; %s; { brood_code=$?; set +ex; [ "$PWD" = "$brood_dir" ] || %s >%s; } 2>/dev/null; exit $brood_code`,
			script, pwd, quote(filepath.ToSlash(s.dirFile)))
	}
	// No one is there to close an editor or type a password.
	env := append(slices.Clip(w.Env), "GIT_EDITOR=true", "GIT_TERMINAL_PROMPT=0")
	var err error
	if s.Cmd, err = process.Script(env, dir, script); err != nil {
		s.cleanUp()
		return nil, err
	}
	return s, nil
}

// movedTo returns the folder that the finished command ended in, or "" if it stayed.
func (s *shell) movedTo() string {
	dir, _ := os.ReadFile(s.dirFile)
	return filepath.FromSlash(strings.TrimSuffix(string(dir), "\n"))
}

func (s *shell) cleanUp() {
	for _, file := range []string{s.commandFile, s.dirFile} {
		if file != "" {
			_ = os.Remove(file)
		}
	}
}

// scratchName returns an unguessable path in the temporary folder.
func scratchName(kind string) string {
	return filepath.Join(os.TempDir(), "brood-"+kind+"-"+strings.ToLower(rand.Text()[:16]))
}

func quote(s string) string { return "'" + strings.ReplaceAll(s, "'", `'\''`) + "'" }

func checkCommand(command string) error {
	switch {
	case strings.TrimSpace(command) == "":
		return errors.New(`"command" must not be empty`)
	case strings.ContainsRune(command, 0):
		return errors.New(`"command" must not contain a NUL character`)
	case len(command) > maxCommandBytes:
		return errors.New(`"command" is longer than 1 MiB; write large content with Write`)
	}
	return nil
}

// timeLimit turns a call's milliseconds into a duration that it cannot raise past most (S5).
func timeLimit(milliseconds int, usual, most time.Duration) time.Duration {
	if milliseconds == 0 {
		return usual
	}
	return time.Duration(min(int64(milliseconds), most.Milliseconds())) * time.Millisecond
}

var terminalCodes = sync.OnceValue(func() *regexp.Regexp {
	return regexp.MustCompile(`\x1b\[[0-?]*[ -/]*[@-~]|\x1b\][^\x07\x1b\n]*(?:\x07|\x1b\\)`)
})

// terminalText makes a command's output valid text, without colours and cursor moves.
func terminalText(output []byte) string {
	text := validText(string(output))
	if strings.ContainsRune(text, 0x1b) {
		return terminalCodes().ReplaceAllString(text, "")
	}
	return text
}
