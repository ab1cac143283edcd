package tool

import (
	"bytes"
	"cmp"
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"strings"
	"sync"
	"time"

	"github.com/brood/brood/catalog/cut"
)

const (
	defaultMonitorTimeout = 5 * time.Minute
	maxMonitorTimeout     = time.Hour

	// Each batch may cost a model request. Lines gather for batchWindow; after
	// freeBatches in quick succession, batches are batchInterval apart.
	batchWindow   = 200 * time.Millisecond
	batchInterval = 5 * time.Second
	freeBatches   = 5
	maxBatchBytes = 8000
	maxEventBytes = 1000
	// maxDroppedLines is how many lines may overflow their batches before the monitor is ended.
	maxDroppedLines = 10_000
)

func monitorTool() *Tool {
	return &Tool{
		Name: "Monitor",
		Description: "Runs a shell command in the background and sends you each line of its stdout as it appears, until it exits or times out. " +
			"Print only lines you would act on, failures included, and unbuffer pipes (grep --line-buffered). " +
			"To learn only when something ends, use Bash with run_in_background.",
		Schema: json.RawMessage(`{"type":"object","properties":{"command":{"type":"string"},` +
			`"description":{"type":"string","description":"What is watched, in a few words"},` +
			`"timeout_ms":{"type":"integer","description":"Default 300000, max 3600000"}},"required":["command","description"]}`),
		prepare: prepareMonitor,
	}
}

func prepareMonitor(w *Workspace, input json.RawMessage) (*Call, error) {
	var in struct {
		Command     string `json:"command"`
		Description string `json:"description"`
		Timeout     int    `json:"timeout_ms"`
	}
	if err := Decode(input, &in, "command"); err != nil {
		return nil, err
	}
	if err := errors.Join(checkCommand(in.Command), checkCounts(map[string]int{"timeout_ms": in.Timeout})); err != nil {
		return nil, err
	}
	job := &Job{
		Title: headline(cmp.Or(in.Description, in.Command)), Command: in.Command, Monitor: true,
		Timeout: max(time.Second, timeLimit(in.Timeout, defaultMonitorTimeout, maxMonitorTimeout)),
	}
	dir := w.Cwd()
	return &Call{Command: in.Command, Dir: dir, Background: true, Run: func(context.Context) Result { return job.start(w, dir) }}, nil
}

// events gathers a monitor's stdout into batches of lines.
type events struct {
	log     io.Writer
	flooded func()
	ready   chan struct{}

	mu                  sync.Mutex
	line, batch         []byte
	dropped, allDropped int
}

func newEvents(log io.Writer, flooded func()) *events {
	return &events{log: log, flooded: flooded, ready: make(chan struct{}, 1)}
}

func (e *events) Write(p []byte) (int, error) {
	e.mu.Lock()
	defer e.mu.Unlock()
	for part := range bytes.Lines(p) {
		e.line = append(e.line, part[:min(len(part), maxEventBytes+1-len(e.line))]...)
		if part[len(part)-1] == '\n' {
			e.endLine()
		}
	}
	return e.log.Write(p)
}

func (e *events) endLine() {
	line := bytes.TrimRight(e.line, " \t\r\n")
	e.line = e.line[:0]
	switch {
	case len(line) == 0:
		return
	case e.dropped == 0 && len(e.batch)+len(line) < maxBatchBytes:
		e.batch = append(append(e.batch, cut.Short(string(line), maxEventBytes)...), '\n')
	default:
		e.dropped++
		if e.allDropped++; e.allDropped == maxDroppedLines {
			e.flooded()
		}
	}
	select {
	case e.ready <- struct{}{}:
	default:
	}
}

// flush delivers the lines gathered so far, and when last, an unfinished one too.
func (e *events) flush(last bool, deliver func(string)) {
	e.mu.Lock()
	if last {
		e.endLine()
	}
	text := strings.TrimSuffix(terminalText(e.batch), "\n")
	if e.dropped > 0 {
		text += fmt.Sprintf("\n[%s more, which the job's output holds]", plural(e.dropped, "line"))
	}
	e.batch, e.dropped = e.batch[:0], 0
	e.mu.Unlock()
	if text != "" {
		deliver(text)
	}
}

func (e *events) follow(done <-chan struct{}, deliver func(string)) {
	defer e.flush(true, deliver)
	var paidUntil time.Time // each batch costs one batchInterval, and a few may be owed
	for {
		select {
		case <-e.ready:
		case <-done:
			return
		}
		owed := max(0, time.Until(paidUntil))
		paidUntil = time.Now().Add(owed + batchInterval)
		select {
		case <-time.After(max(batchWindow, owed-(freeBatches-1)*batchInterval)):
			e.flush(false, deliver)
		case <-done:
			return
		}
	}
}
