// Package permission decides whether a tool call may run. It reads the file
// system, to resolve links and globs, and changes nothing.
package permission

import (
	"encoding/json"
	"fmt"
	"path/filepath"
	"slices"
	"strings"
)

// Config is everything that a session's decisions depend on. Paths are absolute.
type Config struct {
	Mode             Mode
	Allow, Ask, Deny []Rule
	// Cwd is the session's working directory, and Home the person's home folder.
	Cwd, Home string
	// Directories are further working directories.
	Directories []string
	// Readable folders are read without a prompt: skills, and the output of jobs.
	Readable []string
	// Protected folders, such as Brood's own settings, are guarded as .git is.
	Protected []string
	// Trusted says that the person trusts the repository around Cwd, and so its git configuration.
	Trusted bool
	// ReadOnly refuses all that is not proved to read, in every mode (A7).
	ReadOnly bool
	// Memory is the agent's memory folder, which it writes even when ReadOnly (A12).
	Memory string
	// BlockReadsOutside and BlockWritesOutside refuse paths outside the working directories.
	BlockReadsOutside, BlockWritesOutside bool
	// Worktree is set for an isolated child.
	Worktree Worktree
}

// A Worktree fences a child off from the checkout that it was made from (W5).
// Rules about either checkout hold for the same file in the other.
type Worktree struct {
	// Root is the top of the child's checkout, and Parent the top of the person's.
	Root, Parent string
	// Via is the worktree between the two, if the child's parent is isolated too.
	Via string
	// Linked are the parent's folders that the worktree links to (W4): absolute, or relative to Parent.
	Linked []string
}

// A Call is one use of a tool. Tool and Input are always set, and the rest where they apply.
type Call struct {
	Tool  string
	Input json.RawMessage
	// Reads and Writes are paths as the tool will open them; relative ones start at Cwd.
	// For Grep and Glob, Reads holds the place searched: see Policy.Unreadable.
	Reads, Writes []string
	// Command is the shell command of Bash or Monitor. It starts in Dir, else in Cwd.
	Command, Dir string
	URL          string
	// Agent is the subagent_type of an Agent call, which may be empty.
	Agent string
	Skill string
	// Client marks a tool of the client's. MCP tools are known by their names.
	Client bool
	// Harmless marks a client or MCP tool that says it changes nothing. Such a client
	// tool needs no permission; such an MCP tool still does, but is usable in plan mode.
	Harmless bool
	// Hook is what PreToolUse hooks answered, Allow or Ask. Allow stands in for the
	// person's yes, and so overrides no rule, read-only agent or plan mode.
	Hook Verdict
}

// A Verdict is what happens to a call.
type Verdict string

const (
	Allow Verdict = "allow"
	Ask   Verdict = "ask"
	Deny  Verdict = "deny"
)

// A Decision is the judgement of one call.
type Decision struct {
	Verdict Verdict
	// Reason explains Ask and Deny, to the person and the model alike.
	Reason string
	// Always holds the allow rules that would stop this prompt from coming again.
	// It is empty where no rule can, and "always allow" is then not on offer.
	Always []string
}

// A Policy judges the calls of one session. It is immutable and safe for
// concurrent use. Building one resolves its folders, so keep it between calls.
type Policy struct {
	config           Config
	allow, ask, deny []rule
	problems         []error

	// These folders have their links resolved.
	cwd, memory, root, parent, via string
	working, readable, reserved    []string
	linked                         []string
}

// New builds a policy. Rules that cannot be used are listed by Problems.
func New(c Config) *Policy {
	p := &Policy{config: c, cwd: resolve(c.Cwd), root: resolve(c.Worktree.Root), parent: resolve(c.Worktree.Parent), via: resolve(c.Worktree.Via)}
	for _, dir := range c.Worktree.Linked {
		p.linked = append(p.linked, resolve(absolute(c.Worktree.Parent, dir)))
	}
	p.working = slices.Concat([]string{p.cwd, p.root}, p.linked, p.resolveAll(c.Directories))
	p.memory = memoryFolder(c.Memory)
	p.readable = slices.Concat(p.working, []string{p.memory, p.parent, p.via}, p.resolveAll(c.Readable))
	p.reserved = p.resolveAll(c.Protected)
	p.allow = p.compile(c.Allow, Allow)
	p.ask = append(p.compile(c.Ask, Ask), p.ask...)
	p.deny = p.compile(c.Deny, Deny)
	return p
}

func (p *Policy) resolveAll(dirs []string) []string {
	var real []string
	for _, dir := range dirs {
		if rest, ok := strings.CutPrefix(dir, "~/"); ok {
			dir = filepath.Join(p.config.Home, rest)
		}
		if dir != "" {
			real = append(real, resolve(absolute(p.config.Cwd, dir)))
		}
	}
	return real
}

// Problems lists the rules that do not work as written, for the person to mend.
// A broken deny or ask rule makes its tool prompt meanwhile.
func (p *Policy) Problems() []error { return p.problems }

// Strays lists the deny and ask rules that hold nothing back, since they name a tool that does not exist.
func (p *Policy) Strays(exists func(tool string) bool) (problems []error) {
	// Settings written for Claude Code may name tools that Brood lacks.
	foreign := strings.Fields(`WebSearch NotebookEdit NotebookRead MultiEdit LS LSP PowerShell BashOutput KillShell TaskOutput
		TaskCreate TaskGet TaskList TaskUpdate TodoRead SlashCommand ToolSearch EnterPlanMode EnterWorktree ExitWorktree
		CronCreate CronDelete CronList ListMcpResourcesTool ReadMcpResourceTool`)
	for _, r := range slices.Concat(p.deny, p.ask) {
		if !strings.HasPrefix(r.tool, "mcp__") && !strings.Contains(r.tool, "*") && !slices.Contains(foreign, r.tool) && !exists(r.tool) {
			problems = append(problems, fmt.Errorf("the rule %q has no effect: Brood has no tool named %s", r.text, r.tool))
		}
	}
	return problems
}

// Hides reports whether a deny rule covers every call of the tool, which is then not offered.
func (p *Policy) Hides(tool string) bool {
	return slices.ContainsFunc(p.deny, func(r rule) bool { return r.whole() && r.covers(tool) })
}

// DeniesAgent reports whether a deny rule keeps an agent type out of the directory (A9).
func (p *Policy) DeniesAgent(agent string) bool {
	return find(p.deny, &Call{Tool: "Agent", Agent: agent}) != nil
}

// Judge decides a call.
func (p *Policy) Judge(c Call) Decision {
	j := judgement{Policy: p, call: &c}
	j.tool()
	for _, path := range c.Reads {
		j.read(p.locate(p.config.Cwd, path), false)
	}
	for _, path := range c.Writes {
		j.write(p.locate(p.config.Cwd, path), byTool)
	}
	if isShell(c.Tool) || c.Command != "" {
		j.shell()
	}
	return j.decision()
}

func isShell(tool string) bool { return tool == "Bash" || tool == "Monitor" }

// A concern is an objection to a call. The gravest one decides.
type concern int

const (
	none       concern = iota
	unapproved         // the person is asked, unless the mode is Bypass or a hook said yes
	contested          // the person is asked in every mode
	forbidden
)

// A judgement collects the concerns about one call.
type judgement struct {
	*Policy
	call *Call
	// granted is set when a rule allows the call as a whole.
	granted bool

	gravest concern
	reason  string
	always  []string
	// onceOnly is set by a concern that no allow rule would lift.
	onceOnly bool
}

// raise notes a concern. always is the allow rule that would lift it, if there is one.
func (j *judgement) raise(c concern, always, format string, args ...any) {
	if c > j.gravest {
		j.gravest, j.reason = c, fmt.Sprintf(format, args...)
	}
	switch {
	case always == "" || len(j.always) > maxSuggestions:
		j.onceOnly = true
	case !slices.Contains(j.always, always):
		j.always = append(j.always, always)
	}
}

const maxSuggestions = 8

func (j *judgement) forbid(format string, args ...any) { j.raise(forbidden, "", format, args...) }

// restrict applies the deny and ask rules to one subject of the call.
func (j *judgement) restrict(subject string, matches func(*rule) bool) {
	if r := first(j.deny, matches); r != nil {
		j.forbid("The deny rule %s forbids %s. Do not look for another way to do it; tell the user if the task needs it.", r.text, subject)
	} else if r := first(j.ask, matches); r != nil {
		j.raise(contested, "", "The ask rule %s covers %s.", r.text, subject)
	}
}

// changes refuses something that is not proved to read, where only reading is allowed.
func (j *judgement) changes(what string) {
	if j.config.ReadOnly {
		j.forbid("This agent is read-only, and %s. Use Read, Grep, Glob or plain reading commands, and report what should change.", what)
	} else if j.config.Mode == Plan {
		j.forbid("Plan mode allows only reading, and %s. Keep to reading until the user accepts a plan.", what)
	}
}

// tool judges the call by its tool's name and by subjects other than paths and commands.
func (j *judgement) tool() {
	c := j.call
	j.restrict("this "+c.Tool+" call", func(r *rule) bool { return r.matches(c) })
	j.granted = find(j.allow, c) != nil
	always, reason := c.Tool, c.Tool+" needs approval."
	switch {
	case c.Client || strings.HasPrefix(c.Tool, "mcp__"):
		if j.config.ReadOnly || !c.Harmless {
			j.changes(c.Tool + " is an outside tool that may change things")
		}
		if c.Client && c.Harmless {
			return
		}
	case c.Tool == "integrate_worktree":
		j.changes("integrating a worktree changes the checkout")
		reason = "Merging a worktree into the checkout needs approval."
	case c.URL != "" || c.Tool == "WebFetch":
		always, reason = "", "The address has no host that a rule could allow."
		if host := hostOf(c.URL); host != "" {
			always, reason = "WebFetch(domain:"+host+")", "Fetching from "+host+" needs approval."
		}
	default:
		return
	}
	if !j.granted {
		j.raise(unapproved, always, "%s", reason)
	}
}

func (j *judgement) decision() Decision {
	if j.call.Hook == Ask {
		j.raise(contested, "", "A PreToolUse hook asks for approval.")
	}
	switch {
	case j.gravest == forbidden:
		return Decision{Verdict: Deny, Reason: j.reason}
	case j.gravest == none, j.gravest == unapproved && (j.config.Mode == Bypass || j.call.Hook == Allow):
		return Decision{Verdict: Allow}
	case j.config.Mode == DontAsk:
		return Decision{Verdict: Deny, Reason: j.reason + " The mode is dontAsk, so the call is refused. Go on without it, or tell the user what you need."}
	case j.onceOnly:
		return Decision{Verdict: Ask, Reason: j.reason}
	}
	return Decision{Verdict: Ask, Reason: j.reason, Always: j.always}
}

// Matches reports whether a rule speaks of a call, or may: the test of a hook's "if".
func (p *Policy) Matches(rule string, c Call) bool {
	// A denial reaches further than its tool, as Edit(x) does into commands.
	if r, err := parseRule(rule, Deny); err == nil && !r.covers(c.Tool) {
		return false
	}
	c.Hook = ""
	alone := Config{Mode: Bypass, Cwd: p.config.Cwd, Home: p.config.Home, Deny: []Rule{{Text: rule}}}
	return New(alone).Judge(c).Verdict != Allow
}
