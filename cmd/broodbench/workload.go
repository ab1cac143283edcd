//go:build linux

package main

import (
	"bufio"
	"bytes"
	"fmt"
	"io"
	"strings"
	"time"

	"github.com/brood/brood/session/provider/scripted"
)

// figures are one run's measurements, by the metric's name.
type figures map[string]float64

type workload struct {
	name    string
	takes   func(*subject) bool
	measure func(*site, *subject) (figures, error)
	// once is for a figure that is counted, not timed.
	once bool
}

const (
	firstRequest = "Start to first model request, ms"
	initialized  = "Start to `initialize` answered, ms"
	idleMemory   = "Idle memory, MB"
	stepGap      = "Step gap, ms"
	longStepGap  = "Step gap after 600 KB of history, ms"
	fanOut       = "Ten calls to the tenth child's request, ms"
	fanIn        = "Last child's end to the parent's request, ms"
	jobCPU       = "Ten-child job, CPU, ms"
	jobMemory    = "Ten-child job, peak memory, MB"
	jobBilled    = "Ten-child job, billed input, thousand tokens"
	worktreeGap  = "Worktree child, call to first request, ms"
	rootPrefix   = "System prompt and tools, root, KB"
	childPrefix  = "System prompt and tools, child, KB"
)

func workloads() []workload {
	all := func(*subject) bool { return true }
	return []workload{
		{name: "initialize", takes: func(s *subject) bool { return s.serve != nil }, measure: measureInitialize},
		{name: "steps", takes: all, measure: measureSteps},
		{name: "history", takes: all, measure: measureHistory},
		{name: "fanout", takes: all, measure: measureFanOut},
		{name: "job", takes: all, measure: measureJob},
		{name: "billing", takes: all, measure: measureBilling, once: true},
		{name: "worktree", takes: func(s *subject) bool { return s.isolate != nil }, measure: measureWorktree},
	}
}

// settle is how long a subject rests before its idle memory is read.
const settle = time.Second

func measureInitialize(site *site, s *subject) (figures, error) {
	repo, err := site.repo(s, "small", smallRepo)
	if err != nil {
		return nil, err
	}
	model := scripted.Start(func(*scripted.Request) scripted.Reply { return scripted.Say("A title") })
	defer model.Close()
	p, err := site.command(s, "main", repo, model, s.serve...)
	if err != nil {
		return nil, err
	}
	in, out, err := p.converse()
	if err != nil {
		return nil, err
	}
	defer func() {
		p.cancel()
		_ = p.wait()
	}()
	fmt.Fprintln(in, s.initialize)
	for {
		line, err := out.ReadString('\n')
		if err != nil {
			return nil, fmt.Errorf("no answer to initialize: %w", err)
		}
		if strings.Contains(line, `"result":`) || strings.Contains(line, `"subtype":"success"`) {
			break
		}
	}
	took := time.Since(p.started)
	time.Sleep(settle)
	return figures{initialized: ms(took), idleMemory: megabytes(p.Process.Pid, "VmRSS")}, nil
}

// converse starts the process with pipes.
func (p *process) converse() (io.WriteCloser, *bufio.Reader, error) {
	in, err := p.StdinPipe()
	if err != nil {
		return nil, nil, err
	}
	out, err := p.StdoutPipe()
	if err != nil {
		return nil, nil, err
	}
	return in, bufio.NewReaderSize(out, 1<<16), p.start()
}

// reading returns a session's reply at one step of reading count files, from first on. It is false after the last.
func (p *play) reading(s *subject, repo string, r *scripted.Request, step, first, count int) (scripted.Reply, bool) {
	if step > 0 {
		p.expect(r, secret(first+step-1))
	}
	return scripted.Use(s.read(filePath(repo, first+step))), step < count
}

// readAlone has the root read files one a step, and write padding with each of the first padded.
func readAlone(site *site, s *subject, reads, padded int, padding string) (*play, error) {
	repo, err := site.repo(s, "small", smallRepo)
	if err != nil {
		return nil, err
	}
	p := new(play)
	p.script = func(_, step int, r *scripted.Request) scripted.Reply {
		// A subject that believed the true count would compact, and so have no long history.
		r.Usage = scripted.Usage{Uncached: 1000}
		reply, more := p.reading(s, repo, r, step, 0, reads)
		if !more {
			p.expect(r, secret(0))
			return p.finish()
		}
		if step < padded {
			reply.Text = padding
		}
		return reply
	}
	return p, p.run(site, s, repo)
}

func measureSteps(site *site, s *subject) (figures, error) {
	p, err := readAlone(site, s, 50, 0, "")
	if err != nil {
		return nil, err
	}
	requests := p.sessions[root]
	return figures{firstRequest: ms(requests[0].Arrived.Sub(p.process.started)), stepGap: median(gaps(requests))}, nil
}

func measureHistory(site *site, s *subject) (figures, error) {
	const padded, history = 20, 600_000
	sentence := "The weights are summed by row, and the carry is scaled. "
	p, err := readAlone(site, s, padded+20, padded, strings.Repeat(sentence, history/padded/len(sentence)))
	if err != nil {
		return nil, err
	}
	requests := p.sessions[root][padded:]
	if size := len(requests[0].Body); size < history {
		return nil, fmt.Errorf("it sent only %d bytes of its history", size)
	}
	return figures{longStepGap: median(gaps(requests))}, nil
}

// A job is a parent that starts children, each of which reads files and reports.
type job struct {
	children, reads int
	delegate        func(n int, task string) scripted.Call
	// first and last give the delay before a child's first and last replies.
	first time.Duration
	last  func(n int) time.Duration
}

func (j job) run(site *site, s *subject, repo string) (*play, error) {
	p := new(play)
	p.script = func(session, step int, r *scripted.Request) scripted.Reply {
		if session == root {
			return j.parent(p, s, step, r)
		}
		reply, more := p.reading(s, repo, r, step, session*childReads, j.reads)
		if !more {
			reply = scripted.Say(report(session))
			if j.last != nil {
				reply.Delay = j.last(session)
			}
		}
		if step == 0 {
			reply.Delay += j.first
		}
		return reply
	}
	return p, p.run(site, s, repo)
}

func (j job) parent(p *play, s *subject, step int, r *scripted.Request) (reply scripted.Reply) {
	switch {
	case step == 0:
		for n := range j.children {
			reply.Calls = append(reply.Calls, j.delegate(n, task(n)))
		}
		return reply
	case j.heard(r):
		return p.finish()
	case s.wait != nil:
		return scripted.Use(s.wait())
	}
	return scripted.Say("Waiting for their reports.")
}

func (j job) heard(r *scripted.Request) bool {
	for n := range j.children {
		if !bytes.Contains(r.Body, []byte(report(n))) {
			return false
		}
	}
	return true
}

func (j job) runSmall(site *site, s *subject) (*play, error) {
	repo, err := site.repo(s, "small", smallRepo)
	if err != nil {
		return nil, err
	}
	j.children, j.delegate = children, s.delegate
	return j.run(site, s, repo)
}

// measureFanOut has children that only report: late, and far enough apart that the parent is idle for the last.
func measureFanOut(site *site, s *subject) (figures, error) {
	j := job{children: children, last: func(n int) time.Duration { return 2*time.Second + time.Duration(n)*300*time.Millisecond }}
	p, err := j.runSmall(site, s)
	if err != nil {
		return nil, err
	}
	var asked, ended time.Time
	for n := range children {
		asked, ended = latest(asked, p.sessions[n][0].Arrived), latest(ended, p.sessions[n][0].Finished())
	}
	f := figures{}
	if s.lanes >= children {
		f[fanOut] = ms(asked.Sub(p.sessions[root][0].Finished()))
	}
	for _, r := range p.sessions[root] {
		if _, found := f[fanIn]; !found && j.heard(r) {
			f[fanIn] = ms(r.Arrived.Sub(ended))
		}
	}
	return f, nil
}

func measureJob(site *site, s *subject) (figures, error) {
	p, err := job{reads: childReads}.runSmall(site, s)
	if err != nil {
		return nil, err
	}
	return figures{jobCPU: p.process.cpu(), jobMemory: p.peak}, nil
}

// measureBilling delays each child's first byte, since a prefix can be read from cache only once its response has begun.
func measureBilling(site *site, s *subject) (figures, error) {
	p, err := job{reads: childReads, first: time.Second}.runSmall(site, s)
	if err != nil {
		return nil, err
	}
	return figures{jobBilled: p.billed / 1000, rootPrefix: prefixKB(p.sessions[root][0]), childPrefix: prefixKB(p.sessions[0][0])}, nil
}

func prefixKB(r *scripted.Request) float64 {
	size := len(r.SystemText())
	for _, t := range r.Tools {
		size += len(t.Name) + len(t.Description) + len(t.Schema)
	}
	return float64(size) / 1000
}

func measureWorktree(site *site, s *subject) (figures, error) {
	repo, err := site.repo(s, "large", largeRepo)
	if err != nil {
		return nil, err
	}
	p, err := job{children: 1, delegate: func(_ int, task string) scripted.Call { return s.isolate(task) }}.run(site, s, repo)
	if err != nil {
		return nil, err
	}
	first := p.sessions[0][0]
	if !bytes.Contains(first.Body, []byte("/worktrees/")) {
		return nil, fmt.Errorf("the child was not told of a worktree")
	}
	return figures{worktreeGap: ms(first.Arrived.Sub(p.sessions[root][0].Finished()))}, nil
}
