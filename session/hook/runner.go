package hook

import (
	"bytes"
	"cmp"
	"context"
	"errors"
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"strings"
	"sync"
	"time"

	"github.com/brood/brood/catalog"
	"github.com/brood/brood/catalog/environ"
	"github.com/brood/brood/session/process"
)

// A Runner runs the hooks of one conversation. Its zero value is ready, and it is safe for concurrent use.
type Runner struct {
	patterns, seen sync.Map
	// processes outlive their hook, as "notify &" expects, but not the conversation.
	processes process.Group

	mu      sync.Mutex
	closing context.Context
	cancel  context.CancelFunc
	running sync.WaitGroup
}

// Has reports whether any of the hooks is for the event, so that a caller can skip describing it.
func Has(hooks []catalog.Hook, event string) bool {
	for i := range hooks {
		if hooks[i].Event == event {
			return true
		}
	}
	return false
}

// Run runs hooks that are Due, all at once, and merges their answers in the order given. If ctx
// ends first, or the runner is closed, their processes are ended and what they guard is Blocked.
// An async hook decides nothing: late gets its context and notices when it ends.
func (r *Runner) Run(ctx context.Context, due []*catalog.Hook, s Session, e Event, late func(Outcome)) (out Outcome) {
	stopped := Outcome{Blocked: e.Name != Stop && e.Name != SubagentStop, Reason: "it was stopped while hooks were running."}
	r.mu.Lock()
	life := r.lifetime()
	if life.Err() != nil {
		r.mu.Unlock()
		return stopped
	}
	r.running.Add(1)
	r.mu.Unlock()
	defer r.running.Done()
	ctx, cancel := context.WithCancel(ctx)
	defer cancel()
	defer context.AfterFunc(life, cancel)()

	stdin := e.stdin(&s)
	replies := make([]reply, len(due))
	var awaited sync.WaitGroup
	for i, h := range due {
		// Nothing goes on after SessionEnd, so there an async hook would only be killed.
		if h.Async && e.Name != SessionEnd {
			r.running.Go(func() { r.detached(life, h, &s, stdin, late) })
		} else {
			awaited.Go(func() { replies[i] = r.execute(ctx, h, &s, stdin) })
		}
	}
	awaited.Wait()
	if ctx.Err() != nil {
		return stopped
	}
	for i, h := range due {
		out.add(h, replies[i])
	}
	if out.Blocked {
		out.Permission = ""
	}
	return out
}

func (r *Runner) detached(life context.Context, h *catalog.Hook, s *Session, stdin []byte, late func(Outcome)) {
	var out Outcome
	out.add(h, r.execute(life, h, s, stdin))
	appendText(&out.Context, out.Reason)
	if life.Err() == nil {
		late(Outcome{Context: out.Context, Notices: out.Notices})
	}
}

// lifetime needs r.mu.
func (r *Runner) lifetime() context.Context {
	if r.closing == nil {
		r.closing, r.cancel = context.WithCancel(context.Background())
	}
	return r.closing
}

// Close ends running hooks and whatever hooks left behind, and returns once they are gone.
func (r *Runner) Close() {
	r.mu.Lock()
	r.lifetime()
	r.cancel()
	r.mu.Unlock()
	r.running.Wait()
	r.processes.End()
}

func timeout(h *catalog.Hook) time.Duration {
	switch h.Event {
	case UserPromptSubmit:
		return cmp.Or(h.Timeout, 30*time.Second)
	case SessionEnd:
		return cmp.Or(h.Timeout, 1500*time.Millisecond)
	}
	return cmp.Or(h.Timeout, 10*time.Minute)
}

func (r *Runner) execute(ctx context.Context, h *catalog.Hook, s *Session, stdin []byte) reply {
	ctx, cancel := context.WithTimeoutCause(ctx, timeout(h), fmt.Errorf("it did not finish within %s", timeout(h)))
	defer cancel()
	env := slices.Concat(s.Env, h.Env, []string{"CLAUDE_PROJECT_DIR=" + cmp.Or(s.ProjectDir, s.Cwd)})
	if data := environ.Get(h.Env, "CLAUDE_PLUGIN_DATA"); data != "" {
		_ = os.MkdirAll(data, 0o700) // a hook that needs it says what is wrong
	}
	if h.Event != SessionStart {
		cmd, err := command(h, env, s.Cwd)
		return r.wait(ctx, cmd, err, stdin)
	}
	dir, err := os.MkdirTemp("", "brood-hook-")
	if err != nil {
		return reply{err: err}
	}
	defer os.RemoveAll(dir)
	file := filepath.Join(dir, "env.sh")
	env = append(env, "CLAUDE_ENV_FILE="+file)
	cmd, err := command(h, env, s.Cwd)
	result := r.wait(ctx, cmd, err, stdin)
	if _, err := os.Stat(file); err == nil && result.err == nil {
		result.env, result.err = r.exported(ctx, env, s.Cwd)
	}
	return result
}

func command(h *catalog.Hook, env []string, dir string) (*exec.Cmd, error) {
	switch {
	case h.Args != nil:
		fill := strings.NewReplacer("${CLAUDE_PROJECT_DIR}", environ.Get(env, "CLAUDE_PROJECT_DIR")).Replace
		args := make([]string, len(h.Args))
		for i, arg := range h.Args {
			args[i] = fill(arg)
		}
		return process.Command(env, dir, fill(h.Command), args...)
	case strings.EqualFold(h.Shell, "powershell"):
		if cmd, err := process.Command(env, dir, "pwsh", "-NoProfile", "-Command", h.Command); err == nil {
			return cmd, nil
		}
		return process.Command(env, dir, "powershell", "-NoProfile", "-Command", h.Command)
	}
	return process.Script(env, dir, h.Command)
}

// wait runs a command, unless making it failed with err.
func (r *Runner) wait(ctx context.Context, cmd *exec.Cmd, err error, stdin []byte) reply {
	if err != nil {
		return reply{err: err}
	}
	var stdout, stderr capped
	cmd.Stdin, cmd.Stdout, cmd.Stderr = bytes.NewReader(stdin), &stdout, &stderr
	tree, err := r.processes.Start(cmd)
	if err != nil {
		return reply{err: err}
	}
	code, err := tree.Wait(ctx)
	if err != nil {
		return reply{err: cmp.Or(context.Cause(ctx), err)}
	}
	return reply{code: code, stdout: string(stdout), stderr: string(stderr)}
}

// exported has the shell read $CLAUDE_ENV_FILE, which is shell code, and returns the variables that it changed.
func (r *Runner) exported(ctx context.Context, env []string, dir string) (changed []string, err error) {
	const list = `for name in $(compgen -e); do printf '%s=%s\0' "$name" "${!name}"; done`
	cmd, err := process.Script(env, dir, list+`; printf '\0'; . "$CLAUDE_ENV_FILE" >&2; `+list)
	result := r.wait(ctx, cmd, err, nil)
	before, after, ok := strings.Cut(result.stdout, "\x00\x00")
	if result.err != nil || !ok || after == "" {
		return nil, errors.Join(errors.New("its CLAUDE_ENV_FILE could not be read"), result.err)
	}
	old := strings.Split(before, "\x00")
	for entry := range strings.SplitSeq(after, "\x00") {
		if entry != "" && !slices.Contains(old, entry) {
			changed = append(changed, entry)
		}
	}
	return changed, nil
}

// maxOutput is how much of each stream is kept. It leaves room for updatedInput with a large file in it.
const maxOutput = 4 << 20

type capped []byte

func (c *capped) Write(p []byte) (int, error) {
	*c = append(*c, p[:min(len(p), maxOutput-len(*c))]...)
	return len(p), nil
}
