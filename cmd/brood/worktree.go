package main

import (
	"cmp"
	"context"
	"fmt"
	"io"
	"strings"

	"github.com/spf13/cobra"

	"github.com/brood/brood/catalog"
	"github.com/brood/brood/cmd/brood/terminal"
	"github.com/brood/brood/worktree"
)

// A worktreeCall is one `brood worktree` command at work.
type worktreeCall struct {
	*app
	*worktree.Manager
	host *host
	// target is the worktree that the first argument names, and paths are the other arguments.
	target        worktree.Info
	paths         []string
	asJSON, trust bool
}

func (a *app) worktreeCommand() *cobra.Command {
	group := &cobra.Command{
		Use: "worktree", Short: "Review, merge or discard what isolated agents have made",
		Long: "Review, merge or discard what isolated agents have made.\n\nID is a worktree's id, its branch, or its agent's sub-N if only one worktree has that.",
	}
	call := &worktreeCall{app: a}
	group.PersistentFlags().BoolVar(&call.asJSON, "json", false, "print JSON")
	add := func(use, short string, args cobra.PositionalArgs, do func(context.Context) error) *cobra.Command {
		command := &cobra.Command{Use: use, Short: short, Args: args, RunE: func(command *cobra.Command, args []string) error {
			return call.run(command.Context(), args, do)
		}}
		if strings.Contains(use, "ID") {
			command.ValidArgsFunction = a.completeWorktree
		}
		group.AddCommand(command)
		return command
	}
	add("list", "List the worktrees that are kept, oldest first", cobra.NoArgs, call.list).Aliases = []string{"ls"}
	add("review ID", "Print a worktree's diff, and record it as reviewed", cobra.ExactArgs(1), call.review)
	add("integrate ID", "Merge a worktree as it was last reviewed, and remove it", cobra.ExactArgs(1), call.integrate).
		Flags().BoolVar(&call.trust, "trust", false, "trust the folder for this merge, so that its git hooks run")
	add("apply ID PATH...", "Write files of the last review to the working tree, uncommitted", cobra.MinimumNArgs(2), call.apply).
		Flags().BoolVar(&call.trust, "trust", false, "trust the folder this once, so that its git filters run")
	add("discard ID", "Remove a worktree, and keep its work under a ref", cobra.ExactArgs(1), call.discard)
	return group
}

func (c *worktreeCall) run(ctx context.Context, args []string, do func(context.Context) error) (err error) {
	if c.host, err = c.app.host(ctx); err != nil {
		return err
	}
	defer c.host.Close()
	c.Manager = c.host.engine.Worktrees()
	c.consult(c.host.catalog.Cwd)
	if err := c.Recover(ctx); err != nil {
		// One worktree's trouble must not block the others.
		fmt.Fprintln(c.err, "brood:", terminal.Clean(err.Error()))
	}
	if len(args) > 0 {
		if c.target, err = c.Find(args[0]); err != nil {
			return err
		}
		c.paths, c.trust = args[1:], c.consult(cmp.Or(c.target.Origin, c.target.Parent))
	}
	return do(ctx)
}

// show prints a result as JSON or as its text.
func (c *worktreeCall) show(result any, format string, args ...any) error {
	if c.asJSON {
		return terminal.WriteJSON(c.out, result)
	}
	_, err := io.WriteString(c.out, terminal.Clean(fmt.Sprintf(format, args...)))
	return err
}

// remark tells of what an operation left behind, if anything.
func (c *worktreeCall) remark(note string) {
	if note != "" {
		fmt.Fprintln(c.err, terminal.Clean(note))
	}
}

func changeLines(files []worktree.Change) string {
	var b strings.Builder
	for _, c := range files {
		fmt.Fprintf(&b, "  %s\n", c)
	}
	return b.String()
}

func (c *worktreeCall) list(ctx context.Context) error {
	list, err := c.List(ctx, "")
	if err != nil {
		return err
	}
	if len(list) == 0 && !c.asJSON {
		fmt.Fprintln(c.err, "There are no worktrees. An agent with `isolation: worktree`, such as worker, leaves its work in one.")
	}
	var rows []string
	for _, w := range list {
		row := fmt.Sprintf("%s  %s  %s\n  at %s (%s)\n", w.ID, w.State, terminal.Line(w.Task), w.Path, w.Size())
		if w.Branch != "" {
			row += fmt.Sprintf("  on %s, from %.12s of %s\n", w.Branch, w.Base, w.Parent)
		}
		if w.Problem != "" {
			row += "  " + terminal.Line(w.Problem) + "\n"
		}
		rows = append(rows, row+changeLines(w.Files))
	}
	return c.show(list, "%s", strings.Join(rows, "\n"))
}

// review gives a file or a pipe the patch byte for byte, so that `git apply` takes it.
func (c *worktreeCall) review(ctx context.Context) error {
	review, err := c.Review(ctx, c.target.ID, worktree.Whole)
	if err != nil {
		return err
	}
	ignored := ""
	if len(review.Ignored) > 0 {
		ignored = fmt.Sprintf("Ignored files, which are not merged: %q\n", review.Ignored)
	}
	err = c.show(review, "%s, against base %.12s\nreviewed_commit: %s\ndiff_sha256: %s\n%s%s\n",
		terminal.Line(review.Task), review.Base, review.Commit, review.Digest, changeLines(review.Files), ignored)
	if err != nil || c.asJSON || review.Diff == "" {
		return err
	}
	if terminal.Is(c.out) {
		review.Diff = terminal.Clean(review.Diff)
	}
	if _, err := io.WriteString(c.out, review.Diff); err != nil {
		return err
	}
	fmt.Fprintf(c.err, "`brood worktree integrate %s` merges exactly this.\n", review.ID)
	return nil
}

// consult reads a folder's settings, so that git gets none of the keys that they name, and says whether it is trusted.
func (c *worktreeCall) consult(dir string) (trusted bool) {
	where := c.host.catalog
	where.Cwd, where.Trust = dir, c.trust
	cat := catalog.Load(where)
	_, _ = c.host.engine.Models(cat) // a provider that cannot be connected is no reason to hold work back
	return cat.Trusted
}

func (c *worktreeCall) integrate(ctx context.Context) error {
	done, err := c.Integrate(ctx, c.target.ID, worktree.Approval{}, c.trust)
	if err != nil {
		return err
	}
	c.remark(done.Note)
	return c.show(done, "Merged into %s as %.12s.\n%s", done.Into, done.Commit, changeLines(done.Files))
}

func (c *worktreeCall) apply(ctx context.Context) error {
	files, err := c.Apply(ctx, c.target.ID, worktree.Approval{}, c.paths, c.trust)
	if err != nil {
		return err
	}
	return c.show(files, "Applied to %s, uncommitted:\n%s", c.target.Destination(), changeLines(files))
}

func (c *worktreeCall) discard(ctx context.Context) error {
	kept, err := c.Discard(ctx, c.target.ID)
	if err != nil {
		return err
	}
	c.remark(kept.Note)
	return c.show(kept, "Discarded. Its last commit, %.12s, is kept as %s.\n", kept.Commit, kept.Ref)
}

func (a *app) completeWorktree(command *cobra.Command, args []string, _ string) ([]cobra.Completion, cobra.ShellCompDirective) {
	var ids []cobra.Completion
	if len(args) > 0 {
		return nil, cobra.ShellCompDirectiveDefault
	}
	if h, err := a.host(command.Context()); err == nil {
		defer h.Close()
		for _, w := range h.engine.Worktrees().Kept() {
			ids = append(ids, cobra.CompletionWithDesc(w.ID, terminal.Line(w.Task)))
		}
	}
	return ids, cobra.ShellCompDirectiveNoFileComp
}
