// Package tool holds the tools that touch files, processes and the web.
//
// A call has two halves, and the engine decides permission between them: Prepare
// validates the input and says what the call would touch, and Run does it.
package tool

import (
	"context"
	"encoding/json"
	"fmt"
	"strings"
	"sync"

	"github.com/brood/brood/catalog/cut"
)

// A Tool is one thing that a model can call. Tools are shared and never change.
type Tool struct {
	Name, Description string
	Schema            json.RawMessage
	// Concurrent tools only read, so their calls may overlap (S8).
	Concurrent bool

	prepare func(*Workspace, json.RawMessage) (*Call, error)
}

// A Call is a valid tool call that has not run.
type Call struct {
	// Reads and Writes are clean absolute paths, with links not resolved. A folder
	// in Reads stands for what is below it, less what Workspace.Denied hides.
	Reads, Writes []string
	// Command is shell code, to be run in Dir.
	Command, Dir string
	// Background means that Run returns a Job.
	Background bool
	URL        string
	// Diff, set for Write and Edit, computes the change for a permission prompt.
	// Its error is the one that Run would give. Only the person may see either.
	Diff func() (Diff, error)
	// Run carries out the call, once. When ctx ends it returns promptly, with a
	// foreground command's processes gone. A Job is not tied to ctx.
	Run func(ctx context.Context) Result
}

// A Diff is a file's text, or a part of it, before and after a change.
type Diff struct {
	Path, Old, New string
	// Created means that there was no file.
	Created bool
}

// A Result is what a call gives the model.
type Result struct {
	// Text is bounded, valid UTF-8 and never empty.
	Text    string
	Images  []Image
	IsError bool
	// Changed lists the files that Write or Edit changed.
	Changed []string
	// Job is the background work that the call started, which the caller now owns.
	Job *Job
	// Fields, if set, describes the result for hooks. It may be slow.
	Fields func() Fields
	// Reread, set for Write and Edit, returns a note on how the file has changed since, or "".
	// The session must be given the note: where that shows the change, the file counts as read.
	Reread func() string
}

// An Image is a picture in a format that every provider takes.
type Image struct {
	MediaType string
	Data      []byte
}

// All returns the tools in the order in which a model is offered them.
func All() []*Tool { return all() }

var all = sync.OnceValue(func() []*Tool {
	return []*Tool{readTool(), globTool(), grepTool(), editTool(), writeTool(), bashTool(), monitorTool(), webFetchTool()}
})

// Lookup returns the tool with this name, or nil.
func Lookup(name string) *Tool {
	for _, t := range all() {
		if t.Name == name {
			return t
		}
	}
	return nil
}

// Prepare validates input. It changes nothing and reveals nothing about any
// file. Prepare a call only after the calls ordered before it have run, since
// they may move the working directory. The error is written for the model.
func (t *Tool) Prepare(w *Workspace, input json.RawMessage) (*Call, error) {
	call, err := t.prepare(w, input)
	if err != nil {
		return nil, fmt.Errorf("invalid input for %s: %s", t.Name, cut.Short(validText(err.Error()), maxErrorBytes))
	}
	run := call.Run
	call.Run = func(ctx context.Context) Result {
		if ctx.Err() != nil {
			return failure("Stopped before it began.")
		}
		result := run(ctx)
		result.Text = validText(result.Text)
		return result
	}
	return call, nil
}

const maxErrorBytes = 2000

func failure(format string, args ...any) Result {
	return Result{Text: cut.Short(fmt.Sprintf(format, args...), maxErrorBytes), IsError: true}
}

func validText(s string) string { return strings.ToValidUTF8(s, "\uFFFD") }

// plural gives "1 file" or "2 files".
func plural(n int, noun string) string {
	if n == 1 {
		return "1 " + noun
	}
	return fmt.Sprintf("%d %ss", n, noun)
}
