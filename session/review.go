package session

import (
	"context"
	"errors"
	"fmt"
	"slices"

	"github.com/brood/brood/session/loop"
	"github.com/brood/brood/session/prompt"
	"github.com/brood/brood/session/transcript"
	"github.com/brood/brood/worktree"
)

// worktreeTool finds one of the parent's tools for reviewing and integrating (W8 to W10).
func worktreeTool(name string) (builtin, bool) {
	switch name {
	case "list_worktrees":
		return builtin{loop.Reading, (*run).prepareListWorktrees}, true
	case "review_worktree":
		return builtin{loop.Reading, (*run).prepareReview}, true
	case "integrate_worktree":
		return builtin{loop.Alone, (*run).prepareIntegrate}, true
	}
	return builtin{}, false
}

func (r *run) prepareListWorktrees(call transcript.Block) (*action, error) {
	if err := decode(call, &struct{}{}); err != nil {
		return nil, err
	}
	return &action{run: func(ctx context.Context) result {
		list, err := r.c.Worktrees(ctx)
		if err != nil {
			return refusal("%v", err)
		}
		return result{Text: prompt.Worktrees(slices.DeleteFunc(list, func(w worktree.Worktree) bool {
			_, err := r.isolatedChild(w.ID)
			return err != nil
		}))}
	}}, nil
}

func (r *run) prepareReview(call transcript.Block) (*action, error) {
	var in struct {
		Task string `json:"task_id"`
		Page int    `json:"page"`
	}
	if err := decode(call, &in, "task_id"); err != nil {
		return nil, err
	}
	id, err := r.isolatedChild(in.Task)
	return &action{run: func(ctx context.Context) result {
		review, err := r.c.engine.Worktrees().Review(ctx, id, in.Page)
		r.c.noticeWorktrees(err == nil)
		if err != nil {
			return refusal("%v", err)
		}
		return result{Text: prompt.Review(review), Peers: []string{id}}
	}}, err
}

func (r *run) prepareIntegrate(call transcript.Block) (*action, error) {
	var in struct {
		Task   string `json:"task_id"`
		Commit string `json:"reviewed_commit"`
		Digest string `json:"diff_sha256"`
	}
	if err := decode(call, &in, "task_id", "reviewed_commit", "diff_sha256"); err != nil {
		return nil, err
	}
	approval := worktree.Approval{Commit: in.Commit, Digest: in.Digest}
	if err := checkApproval(approval); err != nil {
		return nil, err
	}
	id, err := r.isolatedChild(in.Task)
	return &action{run: func(ctx context.Context) result {
		done, err := r.c.integrate(ctx, id, approval)
		if err != nil {
			return refusal("Nothing was merged. %v", err)
		}
		return result{Text: prompt.Integrated(done), Peers: []string{id}}
	}}, err
}

// checkApproval keeps a caller from passing off someone else's last review as its own.
func checkApproval(a worktree.Approval) error {
	if a.Commit == "" || a.Digest == "" {
		return &worktree.Refusal{Reason: worktree.NoReview, Problem: "The review's commit or digest is missing", Remedy: "Review the worktree, and pass on both."}
	}
	return nil
}

// isolatedChild returns the id of the child that ref names. The root also reaches, by id, those further down.
func (r *run) isolatedChild(ref string) (string, error) {
	r.c.mu.Lock()
	defer r.c.mu.Unlock()
	child, err := r.c.session(ref)
	if err != nil || !r.s.isRoot() {
		child, err = r.c.findChild(r.s, ref)
	}
	switch {
	case err != nil:
		return "", err
	case !child.Isolated:
		return "", errors.New(child.label() + " has no worktree of its own: what it changed is already in the working directory")
	}
	return child.id, nil
}

func (c *Conversation) integrate(ctx context.Context, id string, a worktree.Approval) (worktree.Integration, error) {
	done, err := c.engine.Worktrees().Integrate(ctx, id, a, c.Catalog().Current().Trusted)
	c.noticeWorktrees(err == nil)
	return done, err
}

// Worktrees lists the conversation's worktrees (W8).
func (c *Conversation) Worktrees(ctx context.Context) ([]worktree.Worktree, error) {
	defer c.noticeWorktrees(false)
	return c.engine.Worktrees().List(ctx, c.id)
}

// A Worktree is the person's handle on one child's worktree. Its methods are those of worktree.Manager.
type Worktree struct {
	c *Conversation
	m *worktree.Manager
	// id is the child's.
	id string
}

// Worktree returns a handle on the worktree of one of the conversation's children.
func (c *Conversation) Worktree(id string) (Worktree, error) {
	c.mu.Lock()
	_, err := c.session(id)
	c.mu.Unlock()
	c.noticeWorktrees(false)
	return Worktree{c, c.engine.Worktrees(), id}, err
}

// Changes lists the files that differ from the base.
func (w Worktree) Changes(ctx context.Context) ([]worktree.Change, error) {
	return w.m.Changes(ctx, w.id)
}

// Read returns both sides of a file.
func (w Worktree) Read(ctx context.Context, path, oldPath string) (worktree.Sides, error) {
	return w.m.Read(ctx, w.id, path, oldPath)
}

// Review records a review (W9). It signals no change, since readers answer that signal by reviewing again.
func (w Worktree) Review(ctx context.Context, page int) (worktree.Review, error) {
	return w.m.Review(ctx, w.id, page)
}

// Integrate merges reviewed work (W10).
func (w Worktree) Integrate(ctx context.Context, a worktree.Approval) (worktree.Integration, error) {
	if err := checkApproval(a); err != nil {
		return worktree.Integration{}, err
	}
	done, err := w.c.integrate(ctx, w.id, a)
	if err == nil {
		w.tellParent(fmt.Sprintf("merged it into %s as %.12s", done.Into, done.Commit))
	}
	return done, err
}

// Apply writes chosen files to the working tree (W13).
func (w Worktree) Apply(ctx context.Context, a worktree.Approval, paths []string) ([]worktree.Change, error) {
	if err := checkApproval(a); err != nil {
		return nil, err
	}
	files, err := w.m.Apply(ctx, w.id, a, paths, w.c.Catalog().Current().Trusted)
	if err == nil {
		w.tellParent("applied these of its files to your checkout, uncommitted: " + pathList(worktree.Paths(files)))
	}
	return files, err
}

// Discard removes the worktree and keeps its work under a ref (W12).
func (w Worktree) Discard(ctx context.Context) (worktree.Discarded, error) {
	discarded, err := w.m.Discard(ctx, w.id)
	if w.c.noticeWorktrees(err == nil); err == nil {
		w.tellParent("discarded it")
	}
	return discarded, err
}

// Comments returns the one message that takes the person's comments to the child (W14).
func (w Worktree) Comments(ctx context.Context, comments []worktree.Comment) (string, error) {
	return w.m.Comments(ctx, w.id, comments)
}

// tellParent leaves the parent a note of what the person did, and does not wake it.
func (w Worktree) tellParent(deed string) {
	// The deed stands even where another process owns the conversation; the parent then learns of it from its tools.
	_ = w.c.edit(func(ch *change) error {
		s, err := ch.session(w.id)
		if err == nil {
			text := "The person looked at the worktree of " + s.label() + " and " + deed + "."
			ch.post(ch.tree.Remark(ch.now, s.rules.Parent), &letter{Entry: note(text)})
		}
		return err
	})
}
