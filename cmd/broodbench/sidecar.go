//go:build linux

package main

import (
	"bufio"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"os"
	"path/filepath"
	"strings"

	"github.com/tidwall/gjson"

	"github.com/brood/brood/session/provider/scripted"
)

// A sidecar is `brood serve` and the least that a client can be. It reads only
// when asked to, so it can also play a stalled one. After an error every method
// does nothing, and close returns it.
type sidecar struct {
	*process
	in     io.WriteCloser
	out    *bufio.Reader
	serial int64
	err    error
	// received counts the bytes read.
	received int
}

// wideSettings let one prompt start a thousand children.
const wideSettings = `{"limits":{"creations":1000}}`

func (site *site) serve(s *subject, home string, model *scripted.Server, paged bool) *sidecar {
	c := new(sidecar)
	var repo string
	if repo, c.err = site.repo(s, "small", smallRepo); c.err != nil {
		return c
	}
	if c.err = writeFile(filepath.Join(site.dir, s.key, "home-"+home, ".config/brood/settings.json"), wideSettings); c.err != nil {
		return c
	}
	if c.process, c.err = site.command(s, home, repo, model, s.serve...); c.err != nil {
		return c
	}
	c.in, c.out, c.err = c.converse()
	c.call("initialize", fields{"protocolVersion": 1, "clientCapabilities": fields{"subagents": fields{}, "_meta": fields{"brood": fields{"paged": paged}}}})
	return c
}

func (c *sidecar) send(method string, params fields) {
	if c.serial++; c.err == nil {
		c.err = json.NewEncoder(c.in).Encode(fields{"jsonrpc": "2.0", "id": c.serial, "method": method, "params": params})
	}
}

// until reads messages up to the first that ok accepts. An error response fails.
func (c *sidecar) until(ok func(gjson.Result) bool) gjson.Result {
	for c.err == nil {
		var line string
		line, c.err = c.out.ReadString('\n')
		c.received += len(line)
		message := gjson.Parse(line)
		if problem := message.Get("error"); problem.Exists() {
			c.err = fmt.Errorf("brood answered %s", problem.Raw)
		} else if ok(message) {
			return message
		}
	}
	return gjson.Result{}
}

func (c *sidecar) call(method string, params fields) gjson.Result {
	c.send(method, params)
	return c.until(func(m gjson.Result) bool { return m.Get("id").Int() == c.serial && !m.Get("method").Exists() }).Get("result")
}

func (c *sidecar) open(method, id string) string {
	if c.err != nil {
		return ""
	}
	params := fields{"cwd": c.Dir, "mcpServers": []any{}}
	if id != "" {
		params["sessionId"] = id
	}
	return c.call(method, params).Get("sessionId").Str
}

func promptParams(id, text string) fields {
	return fields{"sessionId": id, "prompt": []fields{{"type": "text", "text": text}}}
}

// finalWords end the last reply of a conversation's job.
const finalWords = "All done."

// awaitEnds reads until the roots of n conversations have said finalWords.
func (c *sidecar) awaitEnds(n int) {
	for range n {
		c.until(func(m gjson.Result) bool {
			return strings.HasSuffix(m.Get("params.update.content.text").Str, finalWords)
		})
	}
}

func (c *sidecar) memory(field string) float64 {
	if c.err != nil {
		return 0
	}
	return megabytes(c.Process.Pid, field)
}

func (c *sidecar) descriptors() float64 {
	if c.err != nil {
		return 0
	}
	open, _ := os.ReadDir(fmt.Sprintf("/proc/%d/fd", c.Process.Pid))
	return float64(len(open))
}

// close ends the sidecar as an editor does, and returns its CPU time.
func (c *sidecar) close() (cpu float64, err error) {
	if c.process == nil || c.Process == nil {
		return 0, c.err
	}
	_ = c.in.Close()
	_, _ = io.Copy(io.Discard, c.out)
	if err := errors.Join(c.err, c.wait()); err != nil {
		return 0, err
	}
	return c.cpu(), nil
}
