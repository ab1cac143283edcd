package rpc

import (
	"cmp"
	"context"
	"fmt"
	"iter"
	"slices"

	"github.com/brood/brood/rpc/protocol"
	"github.com/brood/brood/session"
	"github.com/brood/brood/session/transcript"
)

const (
	defaultPage = 50
	maxPage     = 500
	// pageBytes ends a page early, though never before its first entry.
	pageBytes = 4 << 20
)

// snapshot writes its own answer, so that no update can come between reading and writing it.
func (s *server) snapshot(r *request, p protocol.SessionParams) (written, error) {
	r.release()
	f, err := s.follower(p.SessionID)
	if err != nil || r.Notif {
		return written{}, err
	}
	f.sending.Lock()
	defer f.sending.Unlock()
	f.round()
	snap := protocol.Snapshot{
		Revision: f.revision, State: f.state,
		Cards: []protocol.Card{}, Drafts: []protocol.Draft{}, Asks: []protocol.Ask{}, Notices: []protocol.Notice{},
	}
	for _, c := range f.children {
		snap.Cards = append(snap.Cards, *c.card)
	}
	for _, c := range f.cursors {
		if c.view.Draft != nil && c.draft.SessionID != "" {
			snap.Drafts = append(snap.Drafts, c.draft)
		}
	}
	for _, id := range f.state.Asks {
		snap.Asks = append(snap.Asks, f.asks[id].Ask)
	}
	for _, n := range f.notices {
		snap.Notices = append(snap.Notices, protocol.Notice{SessionID: cmp.Or(n.Session, f.id), Text: n.Text, IsError: n.IsError})
	}
	return written{}, s.conn.Reply(r, r.ID, snap)
}

func (s *server) transcript(_ context.Context, p protocol.TranscriptParams) (*protocol.TranscriptResult, error) {
	c, err := s.conversation(p.SessionID)
	if err != nil {
		return nil, err
	}
	v, ok := viewOf(c, cmp.Or(p.ChildID, p.SessionID))
	if !ok {
		return nil, fmt.Errorf("%w: the conversation has no child %.100q", session.ErrNotFound, p.ChildID)
	}
	if p.Limit < 0 || p.From != nil && *p.From < 0 || p.To != nil && *p.To < 0 {
		return nil, invalid("from, to and limit cannot be negative")
	}
	limit, to := min(cmp.Or(p.Limit, defaultPage), maxPage), v.Entries
	if p.To != nil {
		to = min(*p.To, to)
	}
	var from int
	var page []*transcript.Entry
	if p.From != nil {
		from = min(*p.From, to)
		page, err = c.Entries(v.ID, from, min(from+limit, to))
		page = page[:fitting(slices.All(page))]
	} else {
		page, err = pageBefore(c, v.ID, to, limit)
		from = to - len(page)
	}
	result := &protocol.TranscriptResult{Entries: make([]protocol.Entry, len(page)), Total: v.Entries}
	for i, e := range page {
		result.Entries[i] = Entry(from+i, e, v.Cwd)
	}
	return result, err
}

// pageBefore returns entries that end at index to, and do not begin with a result.
func pageBefore(c *session.Conversation, id string, to, limit int) ([]*transcript.Entry, error) {
	page, err := c.Entries(id, max(to-limit, 0), to)
	page = page[len(page)-fitting(slices.Backward(page)):]
	for err == nil && len(page) > 0 && len(page) < to && page[0].Kind == transcript.Result {
		var earlier []*transcript.Entry
		earlier, err = c.Entries(id, to-len(page)-1, to-len(page))
		page = slices.Concat(earlier, page)
	}
	return page, err
}

// fitting counts the leading entries that make up at most one page.
func fitting(entries iter.Seq2[int, *transcript.Entry]) int {
	count, size := 0, 0
	for _, e := range entries {
		for _, b := range e.Blocks {
			size += len(b.Text) + len(b.Data) + len(b.Input)
		}
		if size > pageBytes && count > 0 {
			break
		}
		count++
	}
	return count
}
