package session

import (
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"slices"
	"strings"

	"github.com/brood/brood/catalog"
	"github.com/brood/brood/session/delegate"
	"github.com/brood/brood/session/permission"
	"github.com/brood/brood/session/prompt"
	"github.com/brood/brood/session/transcript"
)

// A Command is something that the person can type as /name.
type Command struct{ Name, Description, Hint string }

// Commands lists Brood's own command, and the skills that the person can invoke (H4).
func (c *Conversation) Commands() []Command {
	commands := []Command{{compactCommand, "Replace the history with a summary", "what to attend to"}}
	for _, skill := range c.Catalog().Latest().Skills {
		if skill.UserInvocable && skill.Name != compactCommand {
			commands = append(commands, Command{skill.Name, skill.Description, skill.ArgumentHint})
		}
	}
	return commands
}

// takeCommand marks a letter that begins with the name of a command. Any other
// text that begins with a slash, such as a path, stays a message.
func (c *Conversation) takeCommand(cat *catalog.Catalog, s *session, l *letter) error {
	text, ok := strings.CutPrefix(strings.TrimSpace(l.Entry.Blocks[0].Text), "/")
	words := strings.Fields(text)
	if !ok || words == nil {
		return nil
	}
	cmd := &command{Name: words[0], Args: strings.TrimSpace(strings.TrimPrefix(text, words[0]))}
	switch skill := cat.Skill(cmd.Name); {
	case cmd.Name == compactCommand:
	case skill == nil || !skill.UserInvocable:
		return nil
	case skill.Fork && !s.isRoot():
		return fmt.Errorf("/%s runs in a session of its own; send it in the main chat", skill.Name)
	}
	l.Command = cmd
	return nil
}

// mentionNotes tell the root which agents the person has named (A1).
func mentionNotes(cat *catalog.Catalog, typed string) (notes []string) {
	for _, agent := range cat.Mentions(typed) {
		notes = append(notes, fmt.Sprintf("The person named an agent: give it the work, by Agent with subagent_type %q.", agent.Name))
	}
	return notes
}

// mayUse keeps denied skills out of what the model is shown.
func (r *run) mayUse(skill *catalog.Skill) bool {
	return r.policy().Judge(permission.Call{Tool: "Skill", Skill: skill.Name}).Verdict != permission.Deny
}

func (r *run) prepareSkill(call transcript.Block) (*action, error) {
	var in struct {
		Skill string `json:"skill"`
		Args  string `json:"args"`
	}
	if err := decode(call, &in, "skill"); err != nil {
		return nil, err
	}
	cat := r.c.Catalog().Current()
	skill := cat.Skill(in.Skill)
	if skill == nil || !skill.ModelInvocable {
		return nil, cat.UnknownSkill(in.Skill, r.mayUse)
	}
	return &action{touches: permission.Call{Skill: skill.Name}, run: func(ctx context.Context) result {
		text, err := r.invoke(ctx, skill, in.Args)
		if err != nil {
			return refusal("%v", err)
		}
		return result{Text: text, Display: "Loaded the skill " + skill.Name + "."}
	}}, nil
}

// invoke puts a skill into effect for the rest of the run, and returns its text.
func (r *run) invoke(ctx context.Context, skill *catalog.Skill, args string) (string, error) {
	r.c.mu.Lock()
	if !slices.Contains(r.skills, skill) {
		r.skills = append(r.skills, skill)
	}
	if !slices.Contains(r.s.skillDirs, skill.Dir) {
		r.s.skillDirs = append(r.s.skillDirs, skill.Dir)
	}
	r.c.mu.Unlock()
	r.adoptHooks(skill)
	in := catalog.Invocation{Arguments: args, SessionID: r.c.id}
	in.Run = func(command string) (string, error) { return r.runSkillCommand(ctx, command) }
	r.c.mu.Lock()
	if in.Effort = r.s.Effort; r.s.isRoot() {
		in.Effort = r.c.settings.Effort
	}
	if r.s.Worktree != nil {
		in.ProjectDir = r.s.Worktree.Root
	}
	r.c.mu.Unlock()
	return skill.Expand(in)
}

// runSkillCommand runs one of a skill's commands as a Bash call, under the same permissions.
func (r *run) runSkillCommand(ctx context.Context, command string) (string, error) {
	if _, ok := r.ceiling.Tools["Bash"]; !ok {
		return "", errors.New("this session has no Bash tool")
	}
	input, _ := json.Marshal(map[string]string{"command": command})
	if err := r.awaitWorktree(ctx); err != nil {
		return "", err
	}
	res := r.perform(ctx, transcript.Block{Type: transcript.ToolCall, Name: "Bash", Input: input})
	if res.IsError {
		return "", errors.New(res.Text)
	}
	return res.Text, nil
}

// preloaded returns the text of the skills that the session's agent lists (A5).
// It stands in the system prompt, so their commands do not run.
func (r *run) preloaded() string {
	var texts []string
	for _, skill := range r.agent.Skills {
		if text, err := skill.Expand(catalog.Invocation{}); err == nil {
			texts = append(texts, "# Skill: "+skill.Name+"\n"+text)
		}
	}
	return strings.Join(texts, "\n\n")
}

// runSkill takes up the person's /name, and reports whether the model has a turn to take.
func (r *run) runSkill(ctx context.Context) (more bool, err error) {
	skill := r.catalog.Skill(r.command.Name)
	if skill == nil {
		return false, r.catalog.UnknownSkill(r.command.Name, nil)
	}
	text, err := r.invoke(ctx, skill, r.command.Args)
	if err != nil {
		return false, err
	}
	if skill.Fork {
		return false, r.runForkedSkill(ctx, skill, text)
	}
	return true, r.tell("The person invoked the skill " + skill.Name + ". Follow it:\n\n" + text)
}

// runForkedSkill runs a skill in a child, whose result is the command's reply (H5).
func (r *run) runForkedSkill(ctx context.Context, skill *catalog.Skill, task string) error {
	child := record{Type: catalog.GeneralPurpose, Agent: r.s.Agent, Effort: skill.Effort, Skill: skill.Name}
	if model, ok := r.models.Offered(skill.Model); ok {
		child.Model = model.Ref()
	}
	var failure error
	w := &wait{call: transcript.Block{CallID: "skill"}, take: func(ch *change, res result, report *prompt.Report) {
		if report == nil || res.IsError {
			failure = fmt.Errorf("/%s did not finish: %s", skill.Name, res.Display)
			return
		}
		text := report.Final
		if skill.Agent != "" {
			text += fmt.Sprintf("\n\n(This skill's `agent: %s` was ignored: a forked skill runs as the conversation's agent.)", skill.Agent)
		}
		reply := transcript.New(transcript.Reply, text)
		reply.Peers, reply.Response = res.Peers, &transcript.Response{Stop: transcript.EndTurn}
		ch.append(r.s, reply)
	}}
	var res result
	err := r.edit(func(ch *change) error {
		res = ch.spawn(r, delegate.Spawn{Parent: r.s.number(), Call: w.call.CallID, Title: "/" + skill.Name, Manner: delegate.Skill}, child, task, w)
		return nil
	})
	if err != nil || res.pending == nil {
		return errors.Join(err, errStopped)
	}
	select {
	case <-res.pending:
		return failure
	case <-ctx.Done():
		return context.Cause(ctx)
	}
}
