package session

import (
	"time"
)

// lookInterval spaces out looks at the worktrees: a reader answers each piece of news with a git status of them all.
const lookInterval = 2 * time.Second

// A worktreeWatch brings readers the changes that no operation of this
// conversation announces: a running child's edits, and removals by other processes.
type worktreeWatch struct{ due, edited bool }

// watchWorktrees arranges the next look, unless the conversation is closed. The caller holds the lock.
func (c *Conversation) watchWorktrees() {
	if c.watch.due || c.watchers == nil {
		return
	}
	c.watch.due = true
	time.AfterFunc(lookInterval, func() {
		c.mu.Lock()
		edited := c.watch.edited
		c.watch = worktreeWatch{}
		c.mu.Unlock()
		c.noticeWorktrees(edited)
	})
}

// noticeWorktrees clears the cards of worktrees that are gone, whoever removed
// them, and tells readers if there were any or if changed is set.
func (c *Conversation) noticeWorktrees(changed bool) {
	c.mu.Lock()
	defer c.mu.Unlock()
	var lost []*session
	for _, s := range c.sessions {
		if s.Worktree == nil || s.Worktree.Branch == "" {
			continue
		}
		if _, kept := c.engine.Worktrees().Has(s.id); kept || s.run != nil {
			c.watchWorktrees()
		} else {
			s.loseWorktree()
			lost = append(lost, s)
		}
	}
	if changed || lost != nil {
		c.worktrees++
		c.publish(lost...)
	}
}
