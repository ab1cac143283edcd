// Command brood hosts a coding agent and the subagents that it delegates to: as
// an editor's sidecar, or headless. docs/cli.md describes its commands.
package main

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"os"
	"os/signal"
	"runtime/debug"
	"strings"
	"syscall"
	"time"

	"github.com/spf13/cobra"

	"github.com/brood/brood/cmd/brood/terminal"
	"github.com/brood/brood/session/process"
)

// version is set by the linker in a release.
var version string

const (
	exitFailed = 1
	exitUsage  = 2
	exitHalted = 3
	// exitSignal is added to a signal's number, as shells do.
	exitSignal = 128
)

// An exitError chooses the exit code. With no text, nothing is printed.
type exitError struct {
	code int
	text string
}

func (e *exitError) Error() string { return e.text }

func usagef(format string, args ...any) error {
	return &exitError{exitUsage, fmt.Sprintf(format, args...)}
}

func main() {
	a := &app{env: os.Environ(), in: os.Stdin, out: os.Stdout, err: os.Stderr}
	if err := process.HideEnvironment(); err != nil {
		fmt.Fprintln(a.err, "brood: commands can read the keys in Brood's environment, which could not be hidden:", err)
	}
	os.Exit(a.main(untilSignal(), os.Args[1:]))
}

func (a *app) root() *cobra.Command {
	root := &cobra.Command{
		Use:   "brood",
		Short: "Brood hosts a coding agent and the subagents that it delegates to.",
		Example: `  brood demo                       see it work, with no key
  brood run "Explain this project" one conversation in this folder
  brood serve                      the sidecar that an editor starts`,
		Version: buildVersion(), SilenceErrors: true, SilenceUsage: true,
	}
	root.SetVersionTemplate("brood {{.Version}}\n")
	root.AddCommand(
		a.runCommand(),
		a.demoCommand(),
		a.serveCommand(),
		a.listCommand(),
		a.exportCommand(),
		a.deleteCommand(),
		a.logCommand(),
		a.worktreeCommand(),
		a.agentsCommand(),
		a.trustCommand(),
		a.modelsCommand(),
		a.doctorCommand(),
		a.cacheCommand(),
	)
	return root
}

// main runs one command and returns the exit code.
func (a *app) main(ctx context.Context, args []string) int {
	root := a.root()
	root.SetArgs(args)
	root.SetIn(a.in)
	root.SetOut(a.out)
	root.SetErr(a.err)
	root.InitDefaultCompletionCmd()
	root.CompletionOptions.SetDefaultShellCompDirective(cobra.ShellCompDirectiveNoFileComp)
	explainUsage(root)
	// What cobra refuses before a command begins is a mistake in the command line.
	code := exitUsage
	root.PersistentPreRun = func(*cobra.Command, []string) { code = exitFailed }
	command, err := root.ExecuteContextC(ctx)
	if err == nil {
		return 0
	}
	var exit *exitError
	if errors.As(err, &exit) || errors.As(context.Cause(ctx), &exit) {
		code, err = exit.code, exit
	}
	if text := strings.TrimSpace(terminal.Clean(err.Error())); text != "" {
		fmt.Fprintln(a.err, "brood:", text)
	}
	if code == exitUsage {
		fmt.Fprintf(a.err, "%sSee `%s --help`.\n", promptHint(args), command.CommandPath())
	}
	return code
}

// lastCall is how long the process may take to end once it is told to (I7).
const lastCall = 1950 * time.Millisecond

// untilSignal returns a context that a signal ends, with an exitError as its cause.
func untilSignal() context.Context {
	ctx, cancel := context.WithCancelCause(context.Background())
	signals := make(chan os.Signal, 1)
	signal.Notify(signals, os.Interrupt, syscall.SIGTERM, syscall.SIGHUP)
	go func() {
		number, _ := (<-signals).(syscall.Signal)
		exit := &exitError{code: exitSignal + int(number)}
		cancel(exit)
		time.Sleep(lastCall)
		os.Exit(exit.code)
	}()
	return ctx
}

func buildVersion() string {
	if info, ok := debug.ReadBuildInfo(); ok && version == "" && info.Main.Version != "(devel)" {
		return cmp.Or(info.Main.Version, "devel")
	}
	return cmp.Or(version, "devel")
}
