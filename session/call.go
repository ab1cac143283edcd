package session

import (
	"context"
	"encoding/json"
	"fmt"
	"maps"
	"slices"
	"strings"

	"github.com/brood/brood/catalog/fspath"
	"github.com/brood/brood/session/loop"
	"github.com/brood/brood/session/permission"
	"github.com/brood/brood/session/prompt"
	"github.com/brood/brood/session/provider"
	"github.com/brood/brood/session/tool"
	"github.com/brood/brood/session/transcript"
)

// An action is a valid tool call that has not run.
type action struct {
	// touches is what permission is decided on.
	touches permission.Call
	// hookReason is why a hook wants the person asked.
	hookReason string
	// diff, if set, is shown when the person is asked.
	diff func() (tool.Diff, error)
	run  func(ctx context.Context) result
}

// A result is what a call gives the model.
type result struct {
	Text    string
	Images  []tool.Image
	IsError bool
	// Display and Peers are as in transcript.Entry.
	Display string
	Peers   []string
	Changed []string
	// fields and reread are as in tool.Result. fields may come with pending.
	fields func() tool.Fields
	reread func() string
	// pending is set, in place of the rest, by a call that records its own
	// result in the change that gives rise to it. It is closed once that is stored.
	pending <-chan struct{}
}

func refusal(format string, args ...any) result {
	return result{Text: fmt.Sprintf(format, args...), IsError: true}
}

func (res result) withFields(fields func() tool.Fields) result {
	res.fields = fields
	return res
}

func (res result) entry(call transcript.Block) *transcript.Entry {
	e := &transcript.Entry{Kind: transcript.Result, Display: res.Display, Peers: res.Peers, Blocks: []transcript.Block{
		{Type: transcript.ToolResult, CallID: call.CallID, Name: call.Name, Text: res.Text, IsError: res.IsError},
	}}
	for _, image := range res.Images {
		e.Blocks = append(e.Blocks, transcript.Block{Type: transcript.Image, MediaType: image.MediaType, Data: image.Data})
	}
	return e
}

// A builtin is one of the tools that act on the conversation itself.
type builtin struct {
	order   loop.Order
	prepare func(*run, transcript.Block) (*action, error)
}

func builtinTool(name string) (builtin, bool) {
	switch name {
	case "Agent":
		return builtin{loop.Delegating, (*run).prepareAgent}, true
	case "SendMessage":
		return builtin{loop.Delegating, (*run).prepareSendMessage}, true
	case "TaskStop":
		return builtin{loop.Delegating, (*run).prepareTaskStop}, true
	case "Jobs":
		return builtin{loop.Delegating, (*run).prepareJobs}, true
	case "TodoWrite":
		return builtin{loop.Alone, (*run).prepareTodoWrite}, true
	case "AskUserQuestion":
		return builtin{loop.Alone, (*run).prepareQuestions}, true
	case "ExitPlanMode":
		return builtin{loop.Alone, (*run).prepareExitPlanMode}, true
	case "Skill":
		return builtin{loop.Alone, (*run).prepareSkill}, true
	}
	return worktreeTool(name)
}

// Order says what a call may run beside (S8).
func (r *run) Order(call transcript.Block) loop.Order {
	if b, ok := builtinTool(call.Name); ok {
		return b.order
	}
	if t := tool.Lookup(call.Name); t != nil && t.Concurrent || t == nil && r.outsideReads(call.Name) {
		return loop.Reading
	}
	return loop.Alone
}

// Call runs one tool call and records its result.
func (r *run) Call(ctx context.Context, call transcript.Block) (pending <-chan struct{}, err error) {
	defer r.c.engine.catch(&err)
	r.progress(func() {
		r.calls = append(r.calls, call.CallID)
		r.s.activity = prompt.Line(call.Name, maxTitle)
	})
	if err := r.awaitWorktree(ctx); err != nil {
		return nil, err
	}
	res := r.perform(ctx, call)
	if res.pending != nil {
		return res.pending, nil
	}
	return nil, r.edit(func(ch *change) error {
		ch.answer(r, call, res)
		return nil
	})
}

func (r *run) perform(ctx context.Context, call transcript.Block) result {
	if call.Malformed != "" {
		return refusal("%s did not run: %s", call.Name, call.Malformed)
	}
	call, err := r.resolve(ctx, call)
	if err != nil {
		return refusal("%v", err)
	}
	act, err := r.prepare(call)
	if err != nil {
		return refusal("%v", err)
	}
	if err := r.preToolHooks(ctx, call, act); err != nil {
		return refusal("%v", err)
	}
	if err := r.permit(ctx, call, act); err != nil {
		return refusal("%v", err)
	}
	if ctx.Err() != nil {
		return refusal(prompt.CallStopped)
	}
	return r.postToolHooks(ctx, call, act, act.run(ctx))
}

// resolve holds a call to the session's ceiling (S6), and returns the call that is meant.
func (r *run) resolve(ctx context.Context, call transcript.Block) (transcript.Block, error) {
	if _, granted := r.ceiling.Tools[call.Name]; granted {
		switch {
		case call.Name == useTool:
			return r.resolveLateTool(ctx, call)
		case !isOwnTool(call.Name):
			return call, r.checkOutside(ctx, call.Name)
		}
		return call, nil
	}
	if r.takesLateTools() && r.mayHave(call.Name) {
		// Models often call an announced tool by its own name.
		err := r.awaitServerOf(ctx, call.Name)
		if _, ok := r.outside(call.Name); ok || err != nil {
			return call, err
		}
	}
	listed := slices.ContainsFunc(r.prefix.Tools, func(t provider.Tool) bool { return t.Name == call.Name })
	switch {
	case call.Name == "delegate":
		return call, fmt.Errorf("there is no tool named delegate. Call Agent, which takes description, prompt, and optionally subagent_type, model, run_in_background and name")
	case listed:
		return call, fmt.Errorf("a fork cannot use %s. Do your task with the other tools, and say in your report what you could not do", call.Name)
	case !r.s.isRoot() && (call.Name == "Agent" || call.Name == "TaskStop"):
		return call, fmt.Errorf("this session cannot use %s: it is at the depth limit, or its agent lacks that tool. Do the work yourself", call.Name)
	}
	return call, fmt.Errorf("this session has no tool named %q. Its tools are: %s", prompt.Line(call.Name, maxTitle), strings.Join(slices.Sorted(maps.Keys(r.ceiling.Tools)), ", "))
}

func (r *run) prepare(call transcript.Block) (*action, error) {
	act, err := r.prepareByName(call)
	if err == nil {
		act.touches.Tool, act.touches.Input = call.Name, call.Input
	}
	return act, err
}

func (r *run) prepareByName(call transcript.Block) (*action, error) {
	if b, ok := builtinTool(call.Name); ok {
		return b.prepare(r, call)
	}
	t := tool.Lookup(call.Name)
	if t == nil {
		return r.prepareOutside(call)
	}
	c, err := t.Prepare(r.workspace, call.Input)
	if err == nil && c.Background {
		err = r.roomForJob()
	}
	if err != nil {
		return nil, err
	}
	return &action{
		touches: permission.Call{Reads: c.Reads, Writes: c.Writes, Command: c.Command, Dir: c.Dir, URL: c.URL},
		diff:    c.Diff,
		run: func(ctx context.Context) result {
			res := c.Run(ctx)
			if res.Job != nil {
				return r.adopt(call, res).withFields(res.Fields)
			}
			if !res.IsError {
				r.noteInstructions(slices.Concat(c.Reads, c.Writes))
			}
			return result{Text: res.Text, Images: res.Images, IsError: res.IsError, Changed: res.Changed, fields: res.Fields, reread: res.Reread}
		},
	}, nil
}

// decode reads the input of one of the engine's own tools.
func decode(call transcript.Block, into any, required ...string) error {
	if err := tool.Decode(call.Input, into, required...); err != nil {
		return fmt.Errorf("invalid input for %s: %w", call.Name, err)
	}
	return nil
}

// answer records a call's result, unless it has one.
func (ch *change) answer(r *run, call transcript.Block, res result) {
	i := slices.IndexFunc(r.open, func(b transcript.Block) bool { return b.CallID == call.CallID })
	if i < 0 {
		return
	}
	s := r.s
	ch.append(s, res.entry(r.open[i]))
	r.open = slices.Delete(r.open, i, i+1)
	r.calls = slices.DeleteFunc(r.calls, func(id string) bool { return id == call.CallID })

	s.Last.OnMessage = call.Name == "SendMessage" && !res.IsError && slices.Equal(res.Peers, []string{ch.parent(s).id})
	if res.IsError {
		s.Last.FailedCalls++
	}
	if s.Worktree != nil && (res.Changed != nil || call.Name == "Bash") {
		ch.watch.edited = true
	}
	for _, path := range res.Changed {
		if path = fspath.Short(s.workDir(), path); len(s.Last.Changed) < maxChanged && !slices.Contains(s.Last.Changed, path) {
			s.Last.Changed = append(s.Last.Changed, path)
		}
	}
}

// recorded is the pending channel of a result that is already stored.
func recorded() result {
	done := make(chan struct{})
	close(done)
	return result{pending: done}
}

// within runs f and records its result in one change, so that neither is stored without the other.
// A pending result from f is passed on instead.
func (r *run) within(call transcript.Block, f func(*change) result) result {
	res := recorded()
	err := r.edit(func(ch *change) error {
		if own := f(ch); own.pending != nil {
			res = own
		} else {
			ch.answer(r, call, own)
		}
		return nil
	})
	if err != nil {
		return refusal("%v", err)
	}
	return res
}

// ignored is an input field that is accepted and has no effect.
type ignored = json.RawMessage
