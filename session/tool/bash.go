package tool

import (
	"cmp"
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"slices"
	"strings"
	"time"
)

const (
	defaultTimeout, maxTimeout       = 2 * time.Minute, 10 * time.Minute
	defaultJobTimeout, maxJobTimeout = 10 * time.Minute, 2 * time.Hour
)

func bashTool() *Tool {
	return &Tool{
		Name: "Bash",
		Description: "Runs a bash command, with no stdin or terminal, and returns stdout then stderr. " +
			"The working directory persists inside the workspace; variables do not. Past 30,000 bytes the middle of the output is cut. " +
			"Use Read, Edit, Write, Glob and Grep rather than cat, sed, find and grep. " +
			"Give servers and long work run_in_background rather than &: you are told when the job ends, so never poll or sleep. " +
			"Processes left running may be ended when you finish.",
		Schema: json.RawMessage(`{"type":"object","properties":{"command":{"type":"string"},` +
			`"description":{"type":"string","description":"What it does, in a few words"},` +
			`"timeout":{"type":"integer","description":"Milliseconds. Default 120000, max 600000; in the background 600000, max 7200000"},` +
			`"run_in_background":{"type":"boolean"}},"required":["command"]}`),
		prepare: prepareBash,
	}
}

func prepareBash(w *Workspace, input json.RawMessage) (*Call, error) {
	var in struct {
		Command     string          `json:"command"`
		Description string          `json:"description"`
		Timeout     int             `json:"timeout"`
		Background  bool            `json:"run_in_background"`
		NoSandbox   json.RawMessage `json:"dangerouslyDisableSandbox"` // there is none to disable
	}
	if err := Decode(input, &in, "command"); err != nil {
		return nil, err
	}
	if err := errors.Join(checkCommand(in.Command), checkCounts(map[string]int{"timeout": in.Timeout})); err != nil {
		return nil, err
	}
	dir := w.Cwd()
	return &Call{Command: in.Command, Dir: dir, Background: in.Background, Run: func(ctx context.Context) Result {
		if !in.Background {
			return runBash(ctx, w, dir, in.Command, timeLimit(in.Timeout, defaultTimeout, maxTimeout))
		}
		job := &Job{
			Title: headline(cmp.Or(in.Description, in.Command)), Command: in.Command,
			Timeout: timeLimit(in.Timeout, defaultJobTimeout, maxJobTimeout),
		}
		return job.start(w, dir)
	}}, nil
}

func runBash(ctx context.Context, w *Workspace, dir, command string, timeout time.Duration) Result {
	shell, err := newShell(w, dir, command, true)
	if err != nil {
		return failure("Cannot start the command: %v", err)
	}
	defer shell.cleanUp()
	var stdout, stderr capture
	shell.Stdout, shell.Stderr = &stdout, &stderr
	tree, err := w.processes.Start(shell.Cmd)
	if err != nil {
		return failure("Cannot start the command: %v", err)
	}
	limited, cancel := context.WithTimeout(ctx, timeout)
	defer cancel()
	code, err := tree.Wait(limited)

	var status, moved string
	switch {
	case err != nil && ctx.Err() != nil:
		status = "The command was stopped."
	case err != nil:
		status = fmt.Sprintf("The command timed out after %s and was ended. Raise timeout, or use run_in_background.", timeout)
	case code != 0:
		status = fmt.Sprintf("Exit code %d", code)
	}
	if to := shell.movedTo(); to != "" && !w.moveTo(to) {
		moved = fmt.Sprintf("[%s is outside the workspace, so the working directory is %s again.]", to, w.Root)
	}
	// Each stream has half of the room, and whatever the other leaves unused.
	room := func(other *capture) int { return maxOutputBytes - int(min(other.size(), maxOutputBytes/2)) }
	out, errs := stdout.text(room(&stderr)), stderr.text(room(&stdout))
	parts := slices.DeleteFunc([]string{status, out, errs, moved}, func(part string) bool { return part == "" })
	return Result{Text: cmp.Or(strings.Join(parts, "\n"), "(no output)"), IsError: status != "", Fields: func() Fields {
		return Fields{"stdout": out, "stderr": errs, "interrupted": false, "isImage": false}
	}}
}
