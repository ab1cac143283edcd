package session

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"strings"
	"sync"
	"time"

	"github.com/brood/brood/catalog"
	"github.com/brood/brood/catalog/fspath"
	"github.com/brood/brood/session/loop"
	"github.com/brood/brood/session/permission"
	"github.com/brood/brood/session/tool"
	"github.com/brood/brood/session/transcript"
)

// policies keeps a run's policy for as long as what it was built from stands.
type policies struct {
	mu      sync.Mutex
	from    policyKey
	policy  *permission.Policy
	denied  func(string) bool
	checked time.Time
}

type policyKey struct {
	catalog  *catalog.Catalog
	client   *Client
	mode     permission.Mode
	in       *isolation
	skills   int
	readOnly bool
	memory   string
}

func (r *run) mode() permission.Mode {
	r.c.mu.Lock()
	defer r.c.mu.Unlock()
	return r.ceiling.narrow(r.c.settings.Mode, r.agent)
}

// narrow returns the conversation's mode, as the agent files above and of this session change it (A11).
// It widens only while the agent, which may be nil, still asks for that: trust can be taken back (P3).
func (limit *ceiling) narrow(conversation string, agent *catalog.Agent) permission.Mode {
	mode := permission.Mode(conversation)
	for _, inherited := range limit.Narrowed {
		mode = permission.Narrow(mode, inherited, false)
	}
	return permission.Narrow(mode, limit.Mode, agent != nil && agent.PermissionMode == limit.Mode)
}

// policy returns the run's policy under the settings as they were last read.
func (r *run) policy() *permission.Policy {
	key := policyKey{r.c.Catalog().Latest(), r.c.client.Load(), r.mode(), nil, 0, r.ceiling.ReadOnly, r.ceiling.Memory}
	r.c.mu.Lock()
	skills, skillDirs := r.skills, r.s.skillDirs
	key.in, key.skills = r.s.Worktree, len(skills)
	r.c.mu.Unlock()

	p := &r.policies
	p.mu.Lock()
	defer p.mu.Unlock()
	if p.policy == nil || p.from != key {
		p.from, p.policy = key, permission.New(r.policyConfig(key, skills, skillDirs))
		p.denied = p.policy.Unreadable()
		for _, problem := range slices.Concat(p.policy.Problems(), p.policy.Strays(key.client.knows)) {
			r.c.warn(problem.Error())
		}
	}
	return p.policy
}

func (r *run) policyConfig(key policyKey, skills []*catalog.Skill, skillDirs []string) permission.Config {
	cat, options := key.catalog, &r.c.engine.options
	settings := &cat.Settings.Permissions
	config := permission.Config{
		Mode: key.mode, Cwd: r.workspace.Root, Home: options.Catalog.Home, Trusted: cat.Trusted,
		Directories: settings.AdditionalDirectories, Protected: []string{options.Home, options.Catalog.SettingsDir},
		ReadOnly: key.readOnly, Memory: key.memory, Readable: slices.Clip(skillDirs),
		BlockReadsOutside: settings.BlockReadsOutside, BlockWritesOutside: settings.BlockWritesOutside,
		Allow: permission.Rules("", key.client.Allow...), Deny: permission.Rules("", key.client.Deny...),
	}
	if key.mode == permission.Bypass && settings.DisableBypass {
		config.Mode = permission.Default
	}
	add := func(rules catalog.Rules) {
		config.Allow = append(config.Allow, convertRules(rules.Allow)...)
		config.Ask = append(config.Ask, convertRules(rules.Ask)...)
		config.Deny = append(config.Deny, convertRules(rules.Deny)...)
	}
	add(settings.Rules)
	add(cat.Settings.Agents[r.agent.RuleName()].Rules)
	for _, above := range r.ceiling.RulesOf {
		rules := cat.Settings.Agents[above].Rules
		add(catalog.Rules{Ask: rules.Ask, Deny: rules.Deny})
	}
	if skill := cat.Skill(r.s.Skill); skill != nil {
		skills = append(slices.Clip(skills), skill)
	}
	for _, skill := range skills {
		add(catalog.Rules{Allow: skill.AllowedTools})
		config.Deny = append(config.Deny, permission.Rules("", skill.DisallowedTools...)...)
	}
	for _, skill := range slices.Concat(skills, r.agent.Skills) {
		config.Readable = append(config.Readable, skill.Dir)
	}
	if in := key.in; in != nil {
		config.Worktree = permission.Worktree{Root: in.Root, Parent: in.Parent, Linked: in.Linked}
		if in.Origin != "" {
			config.Worktree.Parent, config.Worktree.Via = in.Origin, in.Parent
		}
	}
	return config
}

func convertRules(rules []catalog.Rule) []permission.Rule {
	converted := make([]permission.Rule, len(rules))
	for i, rule := range rules {
		converted[i] = permission.Rule{Text: rule.Text, Root: rule.Base}
	}
	return converted
}

// unreadable hides from Grep and Glob what Read is denied (P2).
func (r *run) unreadable(path string) bool {
	r.policies.mu.Lock()
	denied := r.policies.denied
	r.policies.mu.Unlock()
	return denied != nil && denied(path)
}

// recheckReads is how old the settings that judge a read may be. Anything else is judged on the files as they are.
const recheckReads = time.Second

// permit decides a call, asking the person if need be. Its error is the model's answer (P1, K2).
func (r *run) permit(ctx context.Context, call transcript.Block, act *action) error {
	p := &r.policies
	p.mu.Lock()
	stale := time.Since(p.checked) > recheckReads
	if stale {
		p.checked = time.Now()
	}
	p.mu.Unlock()
	if stale || r.Order(call) == loop.Alone {
		r.c.Catalog().Current()
	}
	decision, err := r.judge(act)
	if err != nil || decision.Verdict == permission.Allow {
		return err
	}
	approved, err := r.permissionHooks(ctx, call, act)
	if err == nil && !approved {
		decision.Reason = strings.TrimSpace(decision.Reason + " " + act.hookReason)
		err = r.askPermission(ctx, call, act, decision)
	}
	if err != nil {
		return err
	}
	// Meanwhile a hook may have changed the input, or the person the mode or a rule.
	r.c.Catalog().Current()
	_, err = r.judge(act)
	return err
}

// judge returns Allow or Ask, or else an error.
func (r *run) judge(act *action) (permission.Decision, error) {
	if err := r.c.Catalog().Latest().Err(); err != nil {
		return permission.Decision{}, err
	}
	if name := act.touches.Tool; slices.Contains(r.ceiling.MemoryOnly, name) {
		for _, path := range slices.Concat(act.touches.Reads, act.touches.Writes) {
			if !fspath.Within(r.ceiling.Memory, path) {
				return permission.Decision{}, fmt.Errorf("this agent has %s only for its memory folder, %s", name, r.ceiling.Memory)
			}
		}
	}
	decision := r.policy().Judge(act.touches)
	if decision.Verdict == permission.Deny {
		return decision, errors.New(decision.Reason)
	}
	return decision, nil
}

func (r *run) askPermission(ctx context.Context, call transcript.Block, act *action, decision permission.Decision) error {
	question := Ask{
		Kind: AskPermission, CallID: call.CallID, Tool: call.Name, Input: act.touches.Input,
		Title: tool.Title(call.Name, act.touches.Input), Detail: decision.Reason,
		Options: []Option{{optionOnce, "Allow", optionOnce}},
	}
	if decision.Always != nil {
		question.Options = append(question.Options, Option{optionAlways, "Always allow " + strings.Join(decision.Always, ", "), optionAlways})
	}
	question.Options = append(question.Options, Option{optionReject, "Deny", optionReject})
	if act.diff != nil && !r.c.client.Load().Headless {
		// A change that cannot be made is still asked about: its error could reveal a file that the model may not read.
		if diff, err := act.diff(); err == nil {
			question.Diff = &Diff{Path: diff.Path, New: r.models.Redact(diff.New)}
			if old := r.models.Redact(diff.Old); !diff.Created {
				question.Diff.Old = &old
			}
		}
	}
	answer, err := r.ask(ctx, question)
	switch {
	case errors.Is(err, errHeadless):
		r.progress(func() {
			r.c.notify(r.s, false, "Denied, since nobody can be asked (--allowedTools or --permission-mode can allow it): "+question.Title)
		})
		return fmt.Errorf("%s It was denied, because %w. Go on without it, and say what you could not do", decision.Reason, err)
	case err != nil:
		return errors.New("the run was stopped while the person was being asked, so the call did not run")
	case answer.Option == optionAlways:
		if err := r.c.Catalog().AllowAlways(decision.Always...); err != nil {
			r.c.warn("The call is allowed this once, but the rule could not be saved: " + err.Error())
		}
	case answer.Option != optionOnce:
		return fmt.Errorf("the person denied this call. Do not try it another way.%s", feedback(answer))
	}
	return nil
}
