//go:build linux

package main

import (
	"bytes"
	"errors"
	"fmt"
	"regexp"
	"slices"
	"strconv"
	"sync"
	"time"

	"github.com/brood/brood/session/provider/scripted"
)

const rootPrompt = "Carry out BENCH-ROOT."

func task(n int) string   { return fmt.Sprintf("Carry out BENCH-TASK-%d.", n) }
func report(n int) string { return fmt.Sprintf("BENCH-REPORT-%d.", n) }

var taskMarker = regexp.MustCompile(`BENCH-TASK-(\d+)\.`)

// root is the number of the session that the prompt starts; children count from 0.
const root = -1

// A play is one run of a subject against a script, and its record.
type play struct {
	// script answers a session's request; step counts its earlier ones.
	script func(session, step int, r *scripted.Request) scripted.Reply

	process *process
	started chan struct{}

	mu       sync.Mutex
	sessions map[int][]*scripted.Request
	billed   float64
	problems []error
	// peak is set by finish.
	peak float64
}

// answer tells sessions apart by their prompts, whatever a subject wraps them in.
func (p *play) answer(r *scripted.Request) scripted.Reply {
	session := root
	if !bytes.Contains(r.Body, []byte(rootPrompt)) {
		if m := taskMarker.FindSubmatch(r.Body); m != nil {
			session, _ = strconv.Atoi(string(m[1]))
		}
	}
	p.mu.Lock()
	p.billed += r.Usage.Billed()
	step := len(p.sessions[session])
	// A request with no tools is for a title or the like.
	aside := len(r.Tools) == 0
	if !aside {
		p.sessions[session] = append(p.sessions[session], r)
	}
	p.mu.Unlock()
	if aside {
		return scripted.Say("A title")
	}
	return p.script(session, step, r)
}

// expect fails the run unless the request holds text.
func (p *play) expect(r *scripted.Request, text string) {
	if !bytes.Contains(r.Body, []byte(text)) {
		p.mu.Lock()
		defer p.mu.Unlock()
		p.problems = append(p.problems, fmt.Errorf("a request lacks %q; it ends %q", text, r.Body[max(len(r.Body)-400, 0):]))
	}
}

// finish is the root's last reply. A run that does not reach it has failed.
func (p *play) finish() scripted.Reply {
	<-p.started
	p.mu.Lock()
	defer p.mu.Unlock()
	p.peak = megabytes(p.process.Process.Pid, "VmHWM")
	return scripted.Say(finalWords)
}

// run runs the subject headless until it exits.
func (p *play) run(site *site, s *subject, repo string) (err error) {
	p.sessions, p.started = map[int][]*scripted.Request{}, make(chan struct{})
	model := scripted.Start(p.answer)
	defer model.Close()
	if p.process, err = site.command(s, "main", repo, model, append(slices.Clone(s.run), rootPrompt)...); err != nil {
		return err
	}
	if err := p.process.start(); err != nil {
		return err
	}
	close(p.started)
	err = p.process.wait()
	p.mu.Lock()
	defer p.mu.Unlock()
	switch refusals := model.Refusals(); {
	case len(refusals) > 0:
		return errors.New("the model refused a request: " + refusals[0])
	case err != nil:
		return err
	case len(p.problems) > 0:
		return p.problems[0]
	case p.peak == 0:
		return errors.New("it exited before the script's end")
	}
	return nil
}

// gaps returns the time from each response's last byte to the next request's, in ms.
func gaps(requests []*scripted.Request) (gaps []float64) {
	for i := 1; i < len(requests); i++ {
		gaps = append(gaps, ms(requests[i].Arrived.Sub(requests[i-1].Finished())))
	}
	return gaps
}

func latest(a, b time.Time) time.Time {
	if a.After(b) {
		return a
	}
	return b
}
