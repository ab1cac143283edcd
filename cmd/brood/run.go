package main

import (
	"cmp"
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"strings"

	"github.com/spf13/cobra"
	"github.com/spf13/pflag"

	"github.com/brood/brood/catalog"
	"github.com/brood/brood/cmd/brood/terminal"
	"github.com/brood/brood/rpc"
	"github.com/brood/brood/session"
	"github.com/brood/brood/session/permission"
	"github.com/brood/brood/session/transcript"
)

// runOptions are the flags of run.
type runOptions struct {
	settings     session.Settings
	client       session.Client
	agents       string
	resume, to   string
	last, bypass bool
	format       string
	quiet, demo  bool
}

func (o *runOptions) resuming() bool { return o.last || o.resume != "" }

func (a *app) runCommand() *cobra.Command {
	var o runOptions
	command := &cobra.Command{
		Use:   "run [flags] PROMPT",
		Short: "Have one headless conversation in this folder",
		Long: `Have one headless conversation in this folder. The answer goes to stdout and progress to stderr.

Nobody is asked anything, so whatever would prompt is denied. Grant what the task needs with
--permission-mode or --allowedTools. A PROMPT of "-", or none, is read from stdin.

It ends when nothing is left to do: with 0 on success, 1 on a failed turn, 2 on a mistake in the
command line, and 3 at the limit on self-caused turns or on spend.`,
		Example: `  brood run "Use three agents to explain how requests are routed"
  brood run --permission-mode acceptEdits --allowedTools "Bash(go test *)" "Fix the failing test"
  git diff | brood run "Review this change" -
  brood run --continue "Now add a test for it"
  brood run --continue --to sub-2 "Keep the old name as an alias"`,
		ValidArgsFunction: cobra.NoFileCompletions,
		RunE: func(command *cobra.Command, args []string) error {
			if command.Flags().Changed("resume") && o.resume == "" {
				return usagef("--resume needs a conversation's id; `brood list` lists them")
			}
			if err := o.check(); err != nil {
				return err
			}
			prompt, err := a.readPrompt(args, o.resuming() && o.to == "")
			if err != nil {
				return err
			}
			return a.run(command.Context(), o, prompt)
		},
	}
	a.runFlags(command, &o)
	return command
}

func (a *app) runFlags(command *cobra.Command, o *runOptions) {
	flags := command.Flags()
	flags.SortFlags = false
	modelFlags(command, &o.settings.Model, &o.settings.Mode)
	flags.StringVar(&o.settings.Effort, "effort", "", "the `level`: low, medium, high, xhigh or max")
	flags.StringArrayVar(&o.client.Allow, "allowedTools", nil, "allow these `rules`, such as \"Edit,Bash(git diff *)\"")
	flags.StringArrayVar(&o.client.Deny, "disallowedTools", nil, "deny these `rules`")
	flags.StringVar(&o.settings.Agent, "agent", "", "the `name` of the agent to talk to")
	flags.StringVar(&o.agents, "agents", "", "more agents, as `JSON`: {\"name\": {\"description\": …, \"prompt\": …}}")
	flags.BoolVarP(&o.last, "continue", "c", false, "go on with this folder's latest conversation")
	flags.StringVarP(&o.resume, "resume", "r", "", "go on with the conversation that has this `id`")
	flags.StringVar(&o.to, "to", "", "write to this `subagent` of the conversation, such as sub-2, and not to its root")
	flags.StringVar(&o.format, "output-format", "text", "the `format`: text, json or stream-json")
	flags.BoolVar(&o.client.Trust, "trust", false, "trust this folder's hooks, MCP servers and allow rules, for this run")
	flags.BoolVarP(&o.quiet, "quiet", "q", false, "show no progress")

	// Scripts written for Claude Code have these.
	flags.BoolVar(&o.bypass, "dangerously-skip-permissions", false, "")
	flags.BoolP("print", "p", false, "")
	flags.Bool("verbose", false, "")
	for _, name := range []string{"dangerously-skip-permissions", "print", "verbose"} {
		_ = flags.MarkHidden(name)
	}
	flags.SetNormalizeFunc(func(_ *pflag.FlagSet, name string) pflag.NormalizedName {
		return pflag.NormalizedName(strings.Replace(name, "allowed-tools", "allowedTools", 1))
	})

	completeWith(command, "effort", "low", "medium", "high", "xhigh", "max")
	completeWith(command, "output-format", "text", "json", "stream-json")
	_ = command.RegisterFlagCompletionFunc("resume", a.completeConversation)
	_ = command.RegisterFlagCompletionFunc("agent", a.completeAgent)
}

func (a *app) completeAgent(command *cobra.Command, _ []string, _ string) (names []cobra.Completion, _ cobra.ShellCompDirective) {
	if h, err := a.host(command.Context()); err == nil {
		for _, agent := range catalog.Load(h.catalog).Agents {
			names = append(names, terminal.Line(agent.Name))
		}
	}
	return names, cobra.ShellCompDirectiveNoFileComp
}

// check refuses flags that make no sense, and completes the settings and the client from the rest.
func (o *runOptions) check() error {
	switch {
	case o.format != "text" && o.format != "json" && o.format != "stream-json":
		return usagef("--output-format must be text, json or stream-json, not %q", o.format)
	case o.last && o.resume != "":
		return usagef("give either --continue or --resume")
	case o.to != "" && !o.resuming():
		return usagef("--to needs --continue or --resume")
	case o.agents != "" && !json.Valid([]byte(o.agents)):
		return usagef(`--agents takes JSON, such as {"name": {"description": "…", "prompt": "…"}}`)
	case o.bypass && o.settings.Mode != "" && o.settings.Mode != string(permission.Bypass):
		return usagef("give either --permission-mode or --dangerously-skip-permissions")
	case o.bypass:
		o.settings.Mode = string(permission.Bypass)
	}
	if o.agents != "" {
		o.client.Agents = []byte(o.agents)
	}
	for _, rules := range []*[]string{&o.client.Allow, &o.client.Deny} {
		list := strings.Join(*rules, ",")
		var balanced bool
		if *rules, balanced = catalog.SplitRules(list); !balanced {
			return usagef("the brackets in %q do not match", list)
		}
	}
	return checkMode(o.settings.Mode)
}

func (a *app) readPrompt(args []string, optional bool) (string, error) {
	if len(args) == 0 && !optional && !terminal.Is(a.in) {
		args = []string{"-"}
	}
	for i, arg := range args {
		if arg != "-" {
			continue
		}
		text, err := io.ReadAll(io.LimitReader(a.in, rpc.MaxMessage+1))
		if err != nil {
			return "", fmt.Errorf("reading the prompt: %w", err)
		}
		if len(text) > rpc.MaxMessage {
			return "", usagef("the prompt is larger than %d MiB; name the file, and let the agent read it", rpc.MaxMessage>>20)
		}
		args[i] = "\n\n" + strings.TrimPrefix(string(text), "\uFEFF") + "\n"
	}
	prompt := strings.TrimSpace(strings.Join(args, " "))
	if prompt == "" && (!optional || len(args) > 0) {
		return "", usagef(`there is no prompt; try: brood run "Explain this project"`)
	}
	return prompt, nil
}

// run sends the prompt, if there is one, and shows the conversation until it is quiet.
func (a *app) run(ctx context.Context, o runOptions, prompt string) error {
	surviveBrokenPipes()
	h, err := a.host(ctx)
	if err != nil {
		return err
	}
	defer h.Close()
	c, err := h.openFor(o)
	if err != nil {
		return err
	}
	to, err := recipient(c, o.to)
	if err != nil {
		return err
	}
	w := newWatcher(c, a.viewer(o, prompt))
	if prompt != "" {
		sent, err := c.Send(to, []transcript.Block{{Type: transcript.Text, Text: prompt}})
		if err != nil {
			return err
		}
		w.done = sent.Done
	}
	stopRecovering := h.recoverSoon(ctx)
	end, err := w.watch(ctx)
	stopRecovering()
	if !o.demo {
		end.Again = o.again(c.ID())
	}
	// The summary says that the work has ended, so its processes must have.
	err = errors.Join(err, h.Close())
	h.log.Info("run", "conversation", c.ID(), "stop", end.Outcome.Stop, "halted", end.Halted != "", "ms", end.Took.Milliseconds())
	if err := cmp.Or(w.viewer.End(end), err); err != nil {
		return err
	}
	return verdict(ctx, end)
}

func (h *host) openFor(o runOptions) (*session.Conversation, error) {
	o.client.Headless = true
	if o.resuming() {
		return h.resume(o)
	}
	o.settings.Cwd = cmp.Or(o.settings.Cwd, h.catalog.Cwd)
	return h.engine.Create(o.settings, o.client)
}

func (a *app) viewer(o runOptions, prompt string) viewer {
	switch {
	case o.format != "text":
		return &jsonViewer{out: a.out, err: a.err, stream: o.format == "stream-json"}
	case o.quiet:
		return terminal.NewBoard(a.out, io.Discard, a.getenv)
	}
	board := terminal.NewBoard(a.out, a.err, a.getenv)
	if o.demo {
		board.Introduce("Brood demo", "The model is scripted, and its tokens and costs are simulated. The engine, the tools, git and the scratch repository are real.", prompt)
	}
	return board
}

// verdict turns the end of a run into its exit code.
func verdict(ctx context.Context, end terminal.End) error {
	switch {
	case end.Interrupted:
		return context.Cause(ctx)
	case end.Halted != "":
		return &exitError{exitHalted, end.Halted}
	case end.Failure != "":
		return errors.New(end.Failure)
	}
	return nil
}
