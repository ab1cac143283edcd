package rpc

import (
	"context"
	"maps"
	"reflect"
	"slices"
	"sync"
	"sync/atomic"
	"time"

	acp "github.com/coder/acp-go-sdk"

	"github.com/brood/brood/rpc/protocol"
	"github.com/brood/brood/session"
)

// pace is the least time between two rounds of updates. What changes meanwhile is coalesced.
const pace = 15 * time.Millisecond

// history says what becomes of the entries that a follower finds when it first looks.
type history int

const (
	live   history = iota // they are news
	replay                // they are sent, the person's own included
	skip                  // the client has them
)

// A follower keeps one client abreast of one conversation (K4). It holds no
// queue, only how far the client has got, so a stalled client costs nothing (I6).
type follower struct {
	*server
	conversation *session.Conversation
	id           string
	client       capabilities
	ctx          context.Context
	end          context.CancelFunc
	// stops counts the times that the client has stopped the conversation.
	stops atomic.Int64

	// sending guards the rest, which is what the client has been told. It is held while writing.
	sending  sync.Mutex
	history  history
	revision uint64
	cursors  map[string]*cursor
	children []*cursor // each parent before its own
	// announced counts the leading children that the client knows.
	announced int
	// reader means that another process owns the conversation.
	reader    bool
	state     protocol.State
	settings  session.Settings
	options   []acp.SessionConfigOption
	commands  []session.Command
	notices   []session.Notice
	worktrees uint64
	asks      map[int]*openAsk
	// agentCalls holds the ids of the Agent calls that stand for their children (I4).
	agentCalls map[string]bool
}

// A cursor is how far the client has followed one session.
type cursor struct {
	view session.View
	// card is the last one sent.
	card    *protocol.Card
	entries int
	draft   protocol.Draft
	// calls maps each call that is shown and has no result to whether it is shown as running.
	calls map[string]bool
	todos []session.Todo
	usage usage
	// standIn is the id of the tool call that stands for this child (I4).
	standIn string
}

// follow replaces any follower that the conversation has.
func (s *server) follow(c *session.Conversation, h history) *follower {
	f := &follower{
		server: s, conversation: c, id: c.ID(), client: *s.client.Load(), history: h, settings: status(c).Settings,
		cursors: map[string]*cursor{}, asks: map[int]*openAsk{}, agentCalls: map[string]bool{},
	}
	f.options = f.configOptions(f.settings)
	f.ctx, f.end = context.WithCancel(s.life)
	s.mu.Lock()
	defer s.mu.Unlock()
	if old := s.followers[f.id]; old != nil {
		old.end()
	}
	s.followers[f.id] = f
	return f
}

func (s *server) following() []*follower {
	s.mu.Lock()
	defer s.mu.Unlock()
	return slices.Collect(maps.Values(s.followers))
}

func (s *server) unfollow(f *follower) {
	f.end()
	s.mu.Lock()
	defer s.mu.Unlock()
	delete(s.followers, f.id)
}

func (f *follower) start() {
	changed, stop := f.conversation.Watch()
	go func() {
		defer stop()
		for open := true; ; time.Sleep(pace) {
			if f.catchUp(); !open {
				return
			}
			select {
			case _, open = <-changed:
			case <-f.ctx.Done():
				return
			}
		}
	}()
}

// catchUp returns once the client has been sent everything up to now.
func (f *follower) catchUp() {
	f.sending.Lock()
	defer f.sending.Unlock()
	f.round()
}

// round needs f.sending. Text goes out before the state that says it is complete,
// and an ask after the call and the state that it refers to.
func (f *follower) round() {
	defer f.rescue("following a conversation", new(error))
	if f.ctx.Err() != nil {
		return
	}
	snap := f.conversation.Snapshot(f.revision)
	changed := f.track(snap.Sessions)
	f.reader = snap.Owner != 0
	if !f.client.paged {
		for _, c := range changed {
			f.sendSession(c)
		}
	}
	for _, c := range changed {
		if c.view.ID != f.id {
			f.sendCard(c, c.view)
		}
	}
	f.sendUsage(f.cursors[f.id], snap.Usage)
	f.sendNotices(snap.Notices)
	// The catalog may have been edited during a turn.
	f.sendChoices(snap.Settings, f.revision == 0 || f.state.Turn.Running && !snap.Turn.Running)
	f.sendState(snap)
	if f.client.paged {
		for _, c := range changed {
			f.sendDraft(c)
		}
	}
	f.sendAsks(snap.Asks)
	f.revision, f.history = snap.Revision, live
}

func (f *follower) track(views []session.View) []*cursor {
	changed := make([]*cursor, len(views))
	for i, v := range views {
		c := f.cursors[v.ID]
		if c == nil {
			c = &cursor{calls: map[string]bool{}}
			if f.history == skip {
				c.entries = v.Entries
			}
			if f.cursors[v.ID] = c; v.ID != f.id {
				f.children = append(f.children, c)
			}
		}
		c.view, changed[i] = v, c
	}
	return changed
}

// update sends one variant of acp.SessionUpdate. The union itself would encode it three times.
func (f *follower) update(sessionID string, variant any) {
	f.notify("session/update", struct {
		SessionID string `json:"sessionId"`
		Update    any    `json:"update"`
	}{sessionID, variant})
}

// fresh returns a session's card and whether it is news. A revision alone is none.
func (f *follower) fresh(c *cursor, v session.View) (protocol.Card, bool) {
	card := Card(f.id, v)
	if c.card != nil {
		same := card
		if same.Revision = c.card.Revision; reflect.DeepEqual(&same, c.card) {
			return same, false
		}
	}
	c.card = &card
	return card, true
}

func (f *follower) sendState(snap session.Snapshot) {
	root := f.cursors[f.id]
	card, _ := f.fresh(root, root.view)
	old, state := f.state, stateOf(snap, card)
	f.state = state
	if state.Title != old.Title {
		f.update(f.id, acp.SessionSessionInfoUpdate{SessionUpdate: "session_info_update", Title: acp.PatchSet(state.Title)})
	}
	if f.client.brood {
		if !reflect.DeepEqual(state, old) {
			f.notify("_brood/state", protocol.StateParams{SessionID: f.id, State: state})
		}
		if snap.Worktrees != f.worktrees {
			f.worktrees = snap.Worktrees
			f.notify("_brood/worktree/changed", protocol.SessionParams{SessionID: f.id})
		}
	} else if state.Halted != "" && state.Halted != old.Halted {
		f.sendNotice(session.Notice{Text: state.Halted})
	}
	if f.client.brood || f.client.subagents {
		if state.HeldReports != old.HeldReports {
			f.notify("_brood/reports", protocol.ReportsParams{SessionID: f.id, Held: state.HeldReports})
		}
		if state.Turn != old.Turn {
			f.notify("_brood/turn", protocol.TurnParams{SessionID: f.id, Turn: state.Turn})
		}
	}
	// No prompt is open to carry the failure of a turn that a report began.
	if !f.client.brood && f.client.subagents && state.Turn != old.Turn && state.Turn.Error != "" && state.Turn.Cause != protocol.Person {
		f.sendNotice(session.Notice{Text: state.Turn.Error, IsError: true})
	}
}

func (f *follower) sendNotices(all []session.Notice) {
	for _, n := range all[min(len(f.notices), len(all)):] {
		f.sendNotice(n)
	}
	f.notices = all
}

func (f *follower) sendNotice(n session.Notice) {
	to := f.id
	if c := f.cursors[n.Session]; c != nil && n.Session != f.id {
		if f.client.subagents {
			to = n.Session
		} else {
			n.Text = c.view.Title + ": " + n.Text
		}
	}
	if !f.client.notices {
		f.update(to, chunk("agent_message_chunk", "", acp.TextBlock("\n\n> "+n.Text+"\n\n"), nil))
		return
	}
	notice := acp.SessionUpdateNotice{SessionUpdate: "notice", Severity: "warning", Title: n.Text}
	if n.IsError {
		notice.Severity = "error"
	}
	f.update(to, notice)
}
