package session

import (
	"cmp"
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"regexp"
	"slices"
	"strings"
	"sync"

	"github.com/brood/brood/catalog"
	"github.com/brood/brood/session/delegate"
	"github.com/brood/brood/session/permission"
	"github.com/brood/brood/session/prompt"
	"github.com/brood/brood/session/tool"
	"github.com/brood/brood/session/transcript"
)

// agentInput is the input of the Agent tool (S1), with the fields that it drops (S2).
type agentInput struct {
	Description string `json:"description"`
	Prompt      string `json:"prompt"`
	Type        string `json:"subagent_type"`
	Model       string `json:"model"`
	Background  *bool  `json:"run_in_background"`
	Name        string `json:"name"`

	Effort    ignored `json:"effort"`
	Isolation ignored `json:"isolation"`
	TeamName  ignored `json:"team_name"`
	Mode      ignored `json:"mode"`
	Cwd       ignored `json:"cwd"`
}

var validName = sync.OnceValue(func() *regexp.Regexp { return regexp.MustCompile(`^[A-Za-z0-9][A-Za-z0-9_-]{0,63}$`) })

func (r *run) prepareAgent(call transcript.Block) (*action, error) {
	var in agentInput
	if err := decode(call, &in, "description", "prompt"); err != nil {
		return nil, err
	}
	if in.Description = prompt.Line(in.Description, maxTitle); in.Description == "" || strings.TrimSpace(in.Prompt) == "" {
		return nil, errors.New(`invalid input for Agent: "description" and "prompt" must not be empty`)
	}
	if in.Name != "" && !validName().MatchString(in.Name) {
		return nil, errors.New(`invalid input for Agent: "name" takes up to 64 letters, digits, "-" and "_", and starts with a letter or digit`)
	}
	cat := r.c.Catalog().Current()
	child, err := r.planChild(cat, &in)
	if err != nil {
		return nil, err
	}
	spawn := delegate.Spawn{Parent: r.s.number(), Call: call.CallID, Name: in.Name, Title: in.Description}
	if in.Background != nil && !*in.Background {
		spawn.Manner = delegate.Waiting
	}
	w := &wait{call: call, remark: r.dropped(cat, &in, child)}
	return &action{touches: permission.Call{Agent: child.Type}, run: func(context.Context) result {
		res := r.within(call, func(ch *change) result { return ch.spawn(r, spawn, child, in.Prompt, w) })
		return res.withFields(func() tool.Fields { return r.c.agentFields(&in, w) })
	}}, nil
}

// agentFields describes for hooks an Agent call whose wait has ended.
func (c *Conversation) agentFields(in *agentInput, w *wait) tool.Fields {
	c.mu.Lock()
	defer c.mu.Unlock()
	if w.child == nil {
		return nil
	}
	fields := tool.Fields{
		"status": "async_launched", "agentId": w.child.id, "agentType": w.child.Type,
		"description": in.Description, "prompt": in.Prompt, "resolvedModel": w.child.Model,
	}
	if last := &w.child.Last; w.report != nil {
		fields["status"], fields["content"] = "completed", []tool.Fields{{"type": "text", "text": w.report.Final}}
		fields["totalDurationMs"], fields["totalTokens"] = last.Took.Milliseconds(), last.Usage.Input()+last.Usage.Output
		fields["usage"] = tool.Fields{
			"input_tokens": last.Usage.Uncached, "output_tokens": last.Usage.Output,
			"cache_read_input_tokens": last.Usage.CacheRead, "cache_creation_input_tokens": last.Usage.CacheWrite,
		}
	}
	return fields
}

// mayStart reports whether the session may start an agent of the catalog (A8, A9).
func (r *run) mayStart(a *catalog.Agent) bool {
	return r.ceiling.Types.Has(a.Name) && !r.policy().DeniesAgent(a.RuleName())
}

// planChild decides what kind of session a call asks for (S3). Empty fields are filled from the parent's.
func (r *run) planChild(cat *catalog.Catalog, in *agentInput) (record, error) {
	if strings.EqualFold(strings.TrimSpace(in.Type), catalog.Fork) {
		if !r.ceiling.Types.Has(catalog.Fork) || cat.Settings.Agents[catalog.Fork].NoDelegation {
			return record{}, errors.New("this agent may not start a fork; use a type from the agent directory")
		}
		return record{Type: catalog.Fork, Agent: r.s.Agent, Model: r.model, Effort: r.effort, Fork: &fork{}}, nil
	}
	agent := cat.Agent(in.Type)
	if agent == nil || !cat.Reachable(agent, r.mayStart) {
		return record{}, cat.UnknownAgent(in.Type, r.mayStart, r.c.client.Load().toolNames())
	}
	child := record{Type: agent.RuleName(), Agent: agent.Name, Isolated: agent.Worktree}
	choice := cat.Settings.Agents[agent.RuleName()]
	if agent.General() {
		agent, child.Agent = r.agent, r.s.Agent
	}
	child.Effort = choice.Effort

	// M1 and M2: the first that is set decides, and one that nobody offers means the conversation's.
	wanted := []string{choice.Model, in.Model, agent.Model, r.c.engine.getenv(cat, "CLAUDE_CODE_SUBAGENT_MODEL")}
	if r.c.engine.getenv(cat, "CLAUDE_CODE_SUBAGENT_MODEL_FORCE") == "1" {
		wanted[1], wanted[2] = "", ""
	}
	if model, ok := r.models.Offered(cmp.Or(wanted...)); ok {
		child.Model = model.Ref()
	}
	return child, nil
}

// dropped names the fields that the call ran without (S2).
func (r *run) dropped(cat *catalog.Catalog, in *agentInput, child record) string {
	var names []string
	for name, value := range map[string]json.RawMessage{"effort": in.Effort, "isolation": in.Isolation, "team_name": in.TeamName, "mode": in.Mode, "cwd": in.Cwd} {
		if value != nil && string(value) != "null" {
			names = append(names, name)
		}
	}
	if names == nil {
		return ""
	}
	slices.Sort(names)
	remark := "These fields were dropped, and it runs without them: " + strings.Join(names, ", ") + "."
	if !slices.Contains(names, "isolation") {
		return remark
	}
	if child.Isolated {
		return remark + fmt.Sprintf(" Its type, %s, gets a worktree anyway.", child.Type)
	}
	if i := slices.IndexFunc(cat.Agents, func(a *catalog.Agent) bool { return a.Worktree && cat.Reachable(a, r.mayStart) }); i >= 0 {
		return remark + fmt.Sprintf(" It shares your working directory; the type %s gets a worktree.", cat.Agents[i].Name)
	}
	return remark + " It shares your working directory, and no type that you can start gets a worktree."
}

// spawn creates a child and posts its task. Its result comes through w.
func (ch *change) spawn(r *run, spawn delegate.Spawn, child record, task string, w *wait) result {
	rules, message, err := ch.tree.Spawn(ch.now, spawn)
	if err != nil {
		return refusal("No agent was started: %v.", err)
	}
	parent := r.s
	s := &session{record: child, id: ch.sessionID(rules.ID), rules: rules}
	ch.sessions = append(ch.sessions, s)
	if s.Skill == "" {
		s.CallID, s.CallAt = spawn.Call, r.replyAt
	}
	s.Cwd = parent.workDir()
	if parent.Worktree != nil && !s.Isolated {
		shared := *parent.Worktree
		shared.Branch, shared.Base = "", ""
		s.Worktree = &shared
	}
	// Nothing that narrows a parent can be shed by delegating (S5).
	s.Ceiling = ceiling{ReadOnly: r.ceiling.ReadOnly, Narrowed: r.ceiling.Narrowed, RulesOf: append(slices.Clip(r.ceiling.RulesOf), r.agent.RuleName(), s.Type)}
	if r.ceiling.Mode != "" {
		s.Ceiling.Narrowed = append(slices.Clip(s.Ceiling.Narrowed), r.ceiling.Mode)
	}

	e := transcript.New(transcript.Task, task)
	e.Peers = []string{parent.id}
	if s.Fork != nil {
		ch.fork(r, s)
		e.Display, e.Blocks[0].Text = task, prompt.Directive(spawn.Call, spawn.Title, task)
	} else {
		s.Model, s.Effort = cmp.Or(s.Model, ch.settings.Model), cmp.Or(s.Effort, ch.settings.Effort)
	}
	ch.post(message, &letter{Entry: e})
	return r.await(w)
}

// announceOutput lets a background call return, now that no early failure is coming (B1).
func (r *run) announceOutput() {
	if r.s.isRoot() || r.number > 1 {
		return
	}
	r.checkParentCheckout()
	// If this fails, so does the step that follows.
	_ = r.edit(func(ch *change) error {
		ch.tree.Output(r.s.number())
		return nil
	})
}
