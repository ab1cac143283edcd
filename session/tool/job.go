package tool

import (
	"context"
	"crypto/rand"
	"errors"
	"fmt"
	"strings"
	"time"

	"github.com/brood/brood/session/process"
)

// A Job is a background command or a monitor. Its owner calls Follow once, or
// waits on Done; the job ends by itself at its timeout.
type Job struct {
	// ID is "b" and eight letters or digits.
	ID             string
	Title, Command string
	// Monitor jobs report their lines as events.
	Monitor bool
	Started time.Time
	Timeout time.Duration

	log    jobLog
	events *events // nil unless Monitor
	stop   context.CancelCauseFunc
	tree   *process.Tree
	done   chan struct{}
	exit   Exit
}

// An Exit says how a job ended.
type Exit struct {
	Code int
	// TimedOut, Stopped and Flooded mean that the command was ended: by its
	// timeout, by Stop, or as a monitor that printed too much.
	TimedOut, Stopped, Flooded bool
}

// Failed reports whether the command did anything but finish with code 0.
func (e Exit) Failed() bool { return e != Exit{} }

// String completes a sentence that begins with the job's name.
func (e Exit) String() string {
	switch {
	case e.TimedOut:
		return "reached its timeout and was ended"
	case e.Stopped:
		return "was stopped"
	case e.Flooded:
		return "was ended for printing too much; start it again with a stricter filter"
	}
	return fmt.Sprintf("exited with code %d", e.Code)
}

var errFlooded = errors.New("too many events")

// start runs the job's command in dir, and gives the call's result.
func (j *Job) start(w *Workspace, dir string) Result {
	j.ID, j.Started, j.done = "b"+strings.ToLower(rand.Text()[:8]), time.Now(), make(chan struct{})
	shell, err := newShell(w, dir, j.Command, false)
	if err != nil {
		return failure("Cannot start the command: %v", err)
	}
	var ctx context.Context
	ctx, j.stop = context.WithCancelCause(context.Background())
	shell.Stdout, shell.Stderr = &j.log, &j.log
	next := "You are told when it ends, so do not poll or sleep."
	if j.Monitor {
		j.events = newEvents(&j.log, func() { j.stop(errFlooded) })
		shell.Stdout = j.events
		next = "Its lines reach you as they come, so do not poll or sleep."
	}
	j.tree, err = w.processes.Start(shell.Cmd)
	if err != nil {
		shell.cleanUp()
		return failure("Cannot start the command: %v", err)
	}
	go func() {
		defer close(j.done)
		defer shell.cleanUp()
		j.exit = j.supervise(ctx)
	}()
	fields := func() Fields {
		return Fields{"stdout": "", "stderr": "", "interrupted": false, "backgroundTaskId": j.ID}
	}
	return Result{Job: j, Fields: fields, Text: fmt.Sprintf("Running in the background with ID: %s (timeout %s). %s", j.ID, j.Timeout, next)}
}

func (j *Job) supervise(ctx context.Context) Exit {
	ctx, cancel := context.WithTimeout(ctx, j.Timeout)
	defer cancel()
	code, err := j.tree.Wait(ctx)
	cause := context.Cause(ctx)
	if err == nil {
		return Exit{Code: code}
	}
	return Exit{
		Code:     code,
		TimedOut: errors.Is(cause, context.DeadlineExceeded),
		Stopped:  errors.Is(cause, context.Canceled),
		Flooded:  errors.Is(cause, errFlooded),
	}
}

// Done is closed when the command has ended.
func (j *Job) Done() <-chan struct{} { return j.done }

// Wait blocks until the command has ended.
func (j *Job) Wait() Exit {
	<-j.done
	return j.exit
}

// Follow is Wait that meanwhile passes a monitor's lines to deliver, in bounded
// batches at a bounded rate. The last batch comes before Follow returns. For a
// background command, deliver is never called.
func (j *Job) Follow(deliver func(lines string)) Exit {
	if j.Monitor {
		j.events.follow(j.done, deliver)
	}
	return j.Wait()
}

// Stop ends the job's processes, also those left by a command that has
// finished, and returns once they are gone (T5).
func (j *Job) Stop() {
	j.stop(nil)
	<-j.done
	j.tree.End()
}

// Output returns a bounded page of what the job has printed, from a byte offset,
// and the offset to go on from. The text says what was dropped and what remains.
func (j *Job) Output(offset int64) (text string, next int64) { return j.log.page(offset) }

// Tail returns about the last n bytes that the job has printed.
func (j *Job) Tail(n int) string { return j.log.tail(n) }
