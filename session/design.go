package session

import (
	"context"
	"slices"
	"strings"

	"github.com/brood/brood/catalog"
	"github.com/brood/brood/session/prompt"
	"github.com/brood/brood/session/provider"
	"github.com/brood/brood/session/tool"
)

// design works out a new session's tools, ceiling and system prompt from its
// agent. It returns the hashes of the topics that the prompt covers.
func (r *run) design(ctx context.Context) (fixed map[string]string, err error) {
	agent, limit := r.agent, &r.ceiling
	memory, memoryText, err := r.catalog.Memory(agent)
	if err != nil {
		r.c.warn(err.Error())
	}
	// A child's ceiling already holds what it inherits (S5).
	limit.ReadOnly = limit.ReadOnly || agent.ReadOnly
	limit.Memory, limit.Mode = memory, agent.PermissionMode
	switch {
	case r.s.isRoot():
		limit.MaxTurns, limit.Types = agent.MaxTurns, agent.Types()
		if agent.InitialPrompt != "" {
			r.remark("Your agent's file opens the conversation with this:\n" + agent.InitialPrompt)
		}
	case r.s.Type != catalog.GeneralPurpose:
		limit.MaxTurns, limit.OutputSchema = agent.MaxTurns, agent.OutputSchema
	}
	if r.prefix, err = r.chooseTools(ctx); err != nil {
		return nil, err
	}

	parts := []string{prompt.Engineer, prompt.Child}
	if agent.Prompt != "" {
		parts[0] = agent.Prompt
	}
	if r.s.isRoot() {
		parts[1] = prompt.Root
	}
	if _, ok := limit.Tools["Agent"]; ok {
		parts = append(parts, prompt.Delegator)
	}
	if limit.OutputSchema != nil {
		parts = append(parts, prompt.OutputSchema(limit.OutputSchema))
	}
	fixed = map[string]string{}
	for _, t := range r.catalogTopics() {
		parts, fixed[t.name] = append(parts, t.text), digest(t.text)
	}
	parts = append(parts, r.preloaded(), memoryText)
	for i, part := range parts {
		parts[i] = strings.TrimSpace(part)
	}
	parts = slices.DeleteFunc(parts, func(part string) bool { return part == "" })
	r.prefix.System = []string{r.models.Redact(strings.Join(parts, "\n\n"))}
	return fixed, nil
}

// chooseTools fills the ceiling's tools and returns a prefix that offers them,
// those that parents and children have alike first (C2, S7).
func (r *run) chooseTools(ctx context.Context) (*provider.Prefix, error) {
	agent, limit := r.agent, &r.ceiling
	var tools []provider.Tool
	for _, t := range tool.All() {
		tools = append(tools, provider.Tool{Name: t.Name, Description: t.Description, Schema: t.Schema})
	}
	tools = append(tools, prompt.TodoWrite(), prompt.Skill())
	outside, fingerprints := r.outsideTools(ctx)
	if !limit.ReadOnly {
		tools = append(tools, outside...)
	}
	shared := len(tools)
	tools = append(tools, r.roleTools()...)

	names := make([]string, len(tools))
	for i, t := range tools {
		names[i] = t.Name
	}
	granted, err := agent.Grant(names)
	if err != nil {
		return nil, err
	}
	policy := r.policy()
	limit.Tools = map[string]string{}
	prefix := new(provider.Prefix)
	for i, t := range tools {
		writes := slices.Contains([]string{"Write", "Edit", "integrate_worktree"}, t.Name)
		allowed := slices.Contains(granted, t.Name) && (!writes || !limit.ReadOnly)
		forMemory := !allowed && limit.Memory != "" && slices.Contains([]string{"Read", "Write", "Edit"}, t.Name)
		if !allowed && !forMemory || policy.Hides(t.Name) {
			continue
		}
		if forMemory {
			limit.MemoryOnly = append(limit.MemoryOnly, t.Name)
		}
		limit.Tools[t.Name] = fingerprints[t.Name]
		if prefix.Tools = append(prefix.Tools, t); i < shared {
			prefix.Shared++
		}
	}
	return prefix, nil
}

// roleTools are those that depend on where in the tree the session stands (S7, L3).
func (r *run) roleTools() (tools []provider.Tool) {
	r.c.mu.Lock()
	limits, depth := r.c.tree.Limits, r.s.rules.Depth
	r.c.mu.Unlock()
	isRoot := r.s.isRoot()
	switch {
	case limits.MayDelegate(depth) && r.s.Skill == "":
		tools = []provider.Tool{prompt.SendMessage(), prompt.Agent(limits.MayDelegate(depth + 1)), prompt.TaskStop()}
	case isRoot:
		tools = []provider.Tool{prompt.TaskStop()}
	default:
		tools = []provider.Tool{prompt.MessageMain()}
	}
	for _, extra := range append([]provider.Tool{prompt.Jobs()}, prompt.WorktreeTools()...) {
		if isRoot || r.agent.Lists(extra.Name) {
			tools = append(tools, extra)
		}
	}
	if isRoot {
		tools = append(tools, prompt.AskUserQuestion(), prompt.ExitPlanMode())
	}
	if isRoot && !r.ceiling.ReadOnly {
		tools = append(tools, prompt.UseTool())
	}
	return tools
}

// catalogTopics are the parts of the system prompt that follow the person's files (A1, C1).
func (r *run) catalogTopics() []topic {
	const replaces = "This replaces the earlier version:\n"
	topics := []topic{{
		name: "instructions", text: r.catalog.Render(r.catalog.InstructionsOf(r.agent)),
		preface: replaces, gone: "The instruction files have been removed.",
	}}
	if _, ok := r.ceiling.Tools["Skill"]; ok {
		topics = append(topics, topic{name: "skills", text: r.catalog.SkillListing(r.mayUse), preface: replaces, gone: "There are no skills any more."})
	}
	if _, ok := r.ceiling.Tools["Agent"]; ok {
		topics = append(topics, topic{name: "agents", text: r.catalog.Directory(r.mayStart, r.c.client.Load().toolNames()), preface: replaces, gone: "No agent type can be started any more."})
	}
	return topics
}

// noteInstructions brings in the instruction files that apply to paths which the session has just used (H3).
func (r *run) noteInstructions(paths []string) {
	if r.agent.OmitInstructions {
		return
	}
	for _, path := range paths {
		instructions, problems := r.catalog.InstructionsFor(r.inParentCheckout(path))
		for _, problem := range problems {
			r.c.warn(problem.String())
		}
		for _, instruction := range instructions {
			r.c.mu.Lock()
			if key := "file:" + instruction.Path; r.s.Told[key] == "" {
				r.s.tell(key, digest(instruction.Path))
				r.remarks = append(r.remarks, r.catalog.Render([]catalog.Instruction{instruction}))
			}
			r.c.mu.Unlock()
		}
	}
}
