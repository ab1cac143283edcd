//go:build linux

package main

import (
	"bytes"
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"strings"
	"sync"
	"time"

	"github.com/tidwall/gjson"

	"github.com/brood/brood/session/provider/scripted"
)

// wideWorkloads run Brood alone, at two sizes each.
func wideWorkloads() []workload {
	own := func(s *subject) bool { return s.key == "brood" }
	var all []workload
	add := func(name string, measure func(*site, *subject, int) (figures, error), sizes ...int) {
		for _, size := range sizes {
			all = append(all, workload{name: fmt.Sprintf("wide-%s-%d", name, size), takes: own, measure: func(site *site, s *subject) (figures, error) {
				return measure(site, s, size)
			}})
		}
	}
	add("deltas", measureDeltas("fast"), 2_000, 20_000)
	add("stalled", measureDeltas("stalled"), 2_000, 20_000)
	add("conversations", measureConversations, 1, 10)
	add("store", measureStore, 0, 2_000)
	add("transcript", measureTranscript, 1_000, 10_000)
	add("children", measureChildren, 100, 1_000)
	add("tree", measureTree, 0, 2)
	return all
}

// fanOutModel plays parents that start count children and end once all have reported. done gets a signal for each parent that has.
func fanOutModel(s *subject, count int, child func(*scripted.Request) scripted.Reply) (model *scripted.Server, done <-chan struct{}) {
	ended := make(chan struct{}, 1000)
	model = scripted.Start(func(r *scripted.Request) (reply scripted.Reply) {
		r.Usage = scripted.Usage{Uncached: 1000}
		switch {
		case !r.HasTool("Agent"):
			return child(r)
		case r.Step() == 0:
			for n := range count {
				reply.Calls = append(reply.Calls, s.delegate(n, task(n)))
			}
			return reply
		case bytes.Count(r.Body, []byte("Status: completed")) < count:
			return scripted.Say("Waiting for their reports.")
		}
		ended <- struct{}{}
		return scripted.Say(finalWords)
	})
	model.Forget()
	return model, ended
}

func measureDeltas(client string) func(*site, *subject, int) (figures, error) {
	return func(site *site, s *subject, deltas int) (figures, error) {
		const delta = "a word, "
		model, done := fanOutModel(s, children, func(*scripted.Request) scripted.Reply {
			return scripted.Reply{Text: strings.Repeat(delta, deltas), Chunk: len(delta)}
		})
		defer model.Close()
		c := site.serve(s, "wide", model, false)
		c.send("session/prompt", promptParams(c.open("session/new", ""), rootPrompt))
		if client == "stalled" && c.err == nil {
			select {
			case <-done:
			case <-time.After(patience):
				c.err = errors.New("a stalled client held the agents up")
			}
		}
		c.awaitEnds(1)
		peak := c.memory("VmHWM")
		cpu, err := c.close()
		if err == nil && c.received < children*deltas*len(delta) {
			err = fmt.Errorf("the client got only %d bytes", c.received)
		}
		name := fmt.Sprintf("Ten children of %d deltas, %s client: ", deltas, client)
		return figures{name + "CPU, ms": cpu, name + "peak memory, MB": peak}, err
	}
}

func measureConversations(site *site, s *subject, count int) (figures, error) {
	repo, err := site.repo(s, "small", smallRepo)
	if err != nil {
		return nil, err
	}
	// No child ends before all have taken their last step, so all are running at the peak.
	var running sync.WaitGroup
	running.Add(count * children)
	model, _ := fanOutModel(s, children, func(r *scripted.Request) scripted.Reply {
		if step := r.Step(); step < childReads {
			return scripted.Use(s.read(filePath(repo, step)))
		}
		running.Done()
		running.Wait()
		if !bytes.Contains(r.Body, []byte(secret(childReads-1))) {
			return scripted.Reply{Fault: &scripted.Fault{Status: 400, Message: "the files were not read"}}
		}
		return scripted.Say("Read.")
	})
	defer model.Close()
	c := site.serve(s, "wide", model, false)
	var ids []string
	for range count {
		ids = append(ids, c.open("session/new", ""))
	}
	for _, id := range ids {
		c.send("session/prompt", promptParams(id, rootPrompt))
	}
	c.awaitEnds(count)
	peak := c.memory("VmHWM")
	cpu, err := c.close()
	name := fmt.Sprintf("Conversations of ten children, %d at once: ", count)
	return figures{name + "CPU per step, ms": cpu / float64(count*children*(childReads+1)), name + "peak memory, MB": peak}, err
}

// measureTree runs the ten-child job in the large repository. Each child begins with searches of the whole tree.
func measureTree(site *site, s *subject, searches int) (figures, error) {
	repo, err := site.repo(s, "large", largeRepo)
	if err != nil {
		return nil, err
	}
	p := new(play)
	p.script = func(session, step int, r *scripted.Request) scripted.Reply {
		file := session*childReads + step
		if session != root && step > 0 {
			p.expect(r, map[bool]string{true: filepath.Base(filePath(repo, file-1)), false: secret(file - 1)}[step <= searches])
		}
		switch {
		case session == root:
			return job{children: children, delegate: s.delegate}.parent(p, s, step, r)
		case step < searches:
			return scripted.Use(scripted.Tool("Grep", fields{"pattern": secret(file)}))
		case step < childReads:
			return scripted.Use(s.read(filePath(repo, file)))
		}
		return scripted.Say(report(session))
	}
	if err := p.run(site, s, repo); err != nil {
		return nil, err
	}
	var all []float64
	for n := range children {
		all = append(all, gaps(p.sessions[n])...)
	}
	name := fmt.Sprintf("Ten-child job in Go's tree, %d searches of it: ", searches*children)
	return figures{name + "CPU, ms": p.process.cpu(), name + "peak memory, MB": p.peak, name + "step gap, ms": median(all)}, nil
}

// fresh reports whether a HOME of this name has yet to be made.
func (site *site) fresh(s *subject, home string) bool {
	_, err := os.Stat(filepath.Join(site.dir, s.key, "home-"+home))
	return err != nil
}

func measureStore(site *site, s *subject, count int) (figures, error) {
	model := scripted.Start(func(*scripted.Request) scripted.Reply { return scripted.Say(finalWords) })
	defer model.Close()
	model.Forget()
	home := fmt.Sprint("store-", count)
	if site.fresh(s, home) {
		c := site.serve(s, home, model, true)
		for range count {
			id := c.open("session/new", "")
			c.call("session/prompt", promptParams(id, rootPrompt))
			c.call("session/close", fields{"sessionId": id})
		}
		if _, err := c.close(); err != nil {
			return nil, err
		}
	}
	// One start is too short to time well.
	var samples []float64
	for range 9 {
		c := site.serve(s, home, model, true)
		listed := len(c.call("session/list", fields{}).Get("sessions").Array())
		if c.err == nil {
			samples = append(samples, ms(time.Since(c.started)))
		}
		if _, err := c.close(); err != nil {
			return nil, err
		}
		if (listed == 0) != (count == 0) {
			return nil, fmt.Errorf("%d of %d conversations were listed", listed, count)
		}
	}
	return figures{fmt.Sprintf("Store of %d conversations: start to first page, ms", count): median(samples)}, nil
}

func measureTranscript(site *site, s *subject, entries int) (figures, error) {
	const callsPerStep, timedSteps = 99, 20
	repo, err := site.repo(s, "small", smallRepo)
	if err != nil {
		return nil, err
	}
	line := func(n int) scripted.Call {
		return scripted.Tool("Read", fields{"file_path": filePath(repo, n%files), "limit": 3})
	}
	filling := entries / (callsPerStep + 1)
	model := scripted.Start(func(r *scripted.Request) (reply scripted.Reply) {
		r.Usage = scripted.Usage{Uncached: 1000}
		switch step := r.Step(); {
		case step < filling:
			for n := range callsPerStep {
				reply.Calls = append(reply.Calls, line(n))
			}
			return reply
		case step == filling || step > filling+timedSteps:
			return scripted.Say(finalWords)
		}
		return scripted.Use(line(0))
	})
	defer model.Close()
	c := site.serve(s, "wide", model, true)
	id := c.open("session/new", "")
	c.call("session/prompt", promptParams(id, rootPrompt))
	if _, err := c.close(); err != nil {
		return nil, err
	}

	c = site.serve(s, "wide", model, false)
	began := time.Now()
	c.open("session/load", id)
	loaded := time.Since(began)
	c.call("session/prompt", promptParams(id, "Go on."))
	if _, err := c.close(); err != nil {
		return nil, err
	}
	timed := model.Requests()[filling+1:]
	if len(timed) != timedSteps+1 {
		return nil, fmt.Errorf("%d steps were taken, not %d", len(timed), timedSteps+1)
	}
	name := fmt.Sprintf("Transcript of %d entries: ", entries)
	return figures{name + "full replay, ms": ms(loaded), name + "step gap, ms": median(gaps(timed)), name + "request, KB": float64(len(timed[0].Body)) / 1000}, nil
}

func measureChildren(site *site, s *subject, count int) (figures, error) {
	model, _ := fanOutModel(s, count, func(*scripted.Request) scripted.Reply { return scripted.Say("Read.") })
	defer model.Close()
	c := site.serve(s, "wide", model, true)
	id := c.open("session/new", "")
	// RssAnon leaves out the pages of the program itself, which are read in as it first runs them.
	memory, descriptors := c.memory("RssAnon"), c.descriptors()
	c.send("session/prompt", promptParams(id, rootPrompt))
	c.until(func(m gjson.Result) bool {
		return m.Get("method").Str == "_brood/state" && m.Get("params.state.quiet").Bool() && m.Get("params.state.root.entries").Int() > int64(count)
	})
	if c.err == nil {
		// Idle connections are the model's to keep or close.
		model.Close()
		time.Sleep(2 * settle)
	}
	name := fmt.Sprintf("After %d children: ", count)
	f := figures{name + "more memory, chat open, MB": c.memory("RssAnon") - memory, name + "more descriptors": c.descriptors() - descriptors}
	c.call("session/close", fields{"sessionId": id})
	time.Sleep(2 * settle)
	f[name+"more memory, chat closed, MB"] = c.memory("RssAnon") - memory
	cpu, err := c.close()
	f[name+"CPU per child, ms"] = cpu / float64(count)
	return f, err
}
