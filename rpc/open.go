package rpc

import (
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"path/filepath"
	"time"

	acp "github.com/coder/acp-go-sdk"

	"github.com/brood/brood/rpc/protocol"
	"github.com/brood/brood/session"
)

// capabilities are what the client said that it can show.
type capabilities struct {
	subagents, forms, notices, compaction bool
	// brood is set if the client sent a protocol.ClientMeta.
	brood, paged bool
}

func (s *server) initialize(_ *request, p acp.InitializeRequest) (*acp.InitializeResponse, error) {
	if p.ProtocolVersion == 0 {
		return nil, invalid("initialize needs protocolVersion; Brood speaks version 1")
	}
	offered := p.ClientCapabilities
	var wishes protocol.ClientMeta
	if err := readMeta(offered.Meta, &wishes); err != nil {
		return nil, err
	}
	s.client.Store(&capabilities{
		subagents:  offered.Subagents != nil,
		forms:      offered.Elicitation != nil && offered.Elicitation.Form != nil,
		notices:    offered.Session != nil && offered.Session.Notices != nil,
		compaction: offered.Session != nil && offered.Session.Compaction != nil,
		brood:      offered.Meta["brood"] != nil,
		paged:      wishes.Paged,
	})
	return &acp.InitializeResponse{
		ProtocolVersion: 1,
		AgentInfo:       &acp.Implementation{Name: "brood", Title: new("Brood"), Version: s.Version},
		AuthMethods:     []acp.AuthMethod{},
		Meta:            acp.Meta{"steering": json.RawMessage(`{"supported":true}`)},
		AgentCapabilities: acp.AgentCapabilities{
			Meta:               meta(protocol.AgentMeta{Version: protocol.Version, Demo: s.Demo}),
			LoadSession:        true,
			McpCapabilities:    acp.McpCapabilities{Http: true},
			PromptCapabilities: acp.PromptCapabilities{Image: true, EmbeddedContext: true},
			SessionCapabilities: acp.SessionCapabilities{
				List: &acp.SessionListCapabilities{}, Resume: &acp.SessionResumeCapabilities{},
				Close: &acp.SessionCloseCapabilities{}, Delete: &acp.SessionDeleteCapabilities{},
				Title: &acp.SessionTitleCapabilities{},
			},
		},
	}, nil
}

// meta puts one of package protocol's values under _meta.brood.
func meta(v any) acp.Meta {
	raw, _ := json.Marshal(v)
	return acp.Meta{"brood": raw}
}

func readMeta(m acp.Meta, v any) error {
	if m["brood"] == nil {
		return nil
	}
	if err := json.Unmarshal(m["brood"], v); err != nil {
		return invalid("_meta.brood: %v", err)
	}
	return nil
}

// folder checks a working folder that the client named.
func (s *server) folder(cwd string) (string, error) {
	if s.Demo != nil {
		return s.Demo.Cwd, nil
	}
	if !filepath.IsAbs(cwd) {
		return "", invalid("cwd must be an absolute path, not %q", cwd)
	}
	return cwd, nil
}

func (s *server) newSession(r *request, p acp.NewSessionRequest) (*acp.NewSessionResponse, error) {
	client, err := s.clientOf(p.Meta, p.McpServers)
	if err != nil {
		return nil, err
	}
	settings := s.Defaults
	if settings.Cwd, err = s.folder(p.Cwd); err != nil {
		return nil, err
	}
	c, err := s.Engine.Create(settings, client)
	if err != nil {
		return nil, err
	}
	f := s.follow(c, live)
	// The client cannot place an update until it knows the id.
	r.answered = f.start
	return &acp.NewSessionResponse{SessionId: acp.SessionId(f.id), Modes: modes(f.settings), ConfigOptions: f.options}, nil
}

func (s *server) loadSession(r *request, p acp.LoadSessionRequest) (*acp.LoadSessionResponse, error) {
	return s.open(r, p, replay)
}

func (s *server) resumeSession(r *request, p acp.LoadSessionRequest) (*acp.LoadSessionResponse, error) {
	return s.open(r, p, skip)
}

func (s *server) open(r *request, p acp.LoadSessionRequest, h history) (*acp.LoadSessionResponse, error) {
	if p.SessionId == "" {
		return nil, errNoSessionID
	}
	client, err := s.clientOf(p.Meta, p.McpServers)
	if err != nil {
		return nil, err
	}
	if err := s.checkFolder(string(p.SessionId), p.Cwd); err != nil {
		return nil, err
	}
	c, err := s.Engine.Open(string(p.SessionId), client)
	if err != nil {
		return nil, err
	}
	f := s.follow(c, h)
	r.release()
	r.answered = func() {
		if h == replay {
			f.confirmCards()
		}
		f.start()
	}
	f.sending.Lock()
	defer f.sending.Unlock()
	f.round()
	return &acp.LoadSessionResponse{Modes: modes(f.settings), ConfigOptions: f.options}, nil
}

// checkFolder refuses to open a conversation as another folder's, to which the client's trust and servers belong.
func (s *server) checkFolder(id, cwd string) error {
	stored, err := s.Engine.Open(id, session.Client{ReadOnly: true})
	if err != nil || cwd == "" || s.Demo != nil {
		return s.noConversation(id, err)
	}
	own := status(stored).Settings.Cwd
	if resolved, _ := filepath.EvalSymlinks(cwd); own != resolved && own != filepath.Clean(cwd) {
		return invalid("this conversation works in %s, and cannot be opened in %s", own, cwd)
	}
	return nil
}

func (s *server) follower(id string) (*follower, error) {
	if id == "" {
		return nil, errNoSessionID
	}
	s.mu.Lock()
	f := s.followers[id]
	s.mu.Unlock()
	if f == nil {
		return nil, s.noConversation(id, fmt.Errorf("%w: no conversation %.100q is open; open it with session/load or session/resume", session.ErrNotFound, id))
	}
	return f, nil
}

// holding returns the follower of the open conversation that has this root or child, or nil.
func (s *server) holding(id string) *follower {
	for _, f := range s.following() {
		if _, ok := viewOf(f.conversation, id); ok {
			return f
		}
	}
	return nil
}

// conversation returns one that this client has open.
func (s *server) conversation(id string) (*session.Conversation, error) {
	f, err := s.follower(id)
	if err != nil {
		return nil, err
	}
	return f.conversation, nil
}

func (s *server) listSessions(_ context.Context, p acp.ListSessionsRequest) (*acp.ListSessionsResponse, error) {
	var cwd, cursor string
	var err error
	if p.Cwd != nil {
		if cwd, err = s.folder(*p.Cwd); err != nil {
			return nil, err
		}
	}
	if p.Cursor != nil {
		cursor = *p.Cursor
	}
	page, next, err := s.Engine.List(cwd, cursor, 100)
	if err != nil {
		return nil, err
	}
	list := &acp.ListSessionsResponse{Sessions: []acp.SessionInfo{}, NextCursor: optional(next)}
	for _, l := range page {
		list.Sessions = append(list.Sessions, acp.SessionInfo{
			SessionId: acp.SessionId(l.ID), Cwd: l.Cwd, Title: optional(l.Title), UpdatedAt: new(l.Updated.UTC().Format(time.RFC3339)),
		})
	}
	return list, nil
}

func optional(text string) *string {
	if text == "" {
		return nil
	}
	return &text
}

func (s *server) closeSession(_ *request, p protocol.SessionParams) (protocol.Empty, error) {
	f, err := s.follower(p.SessionID)
	if err != nil {
		return protocol.Empty{}, err
	}
	// ACP has close cancel the work. A reader of another's conversation has none to cancel.
	if err := f.stopAll(); err != nil && !errors.As(err, new(*session.OwnedError)) {
		s.Log.Warn("stop before close failed", "conversation", f.id)
	}
	s.unfollow(f)
	return protocol.Empty{}, f.conversation.Close()
}

func (s *server) deleteSession(_ *request, p protocol.SessionParams) (protocol.Empty, error) {
	if p.SessionID == "" {
		return protocol.Empty{}, errNoSessionID
	}
	// What is gone already counts as deleted.
	if err := s.noConversation(p.SessionID, s.Engine.Delete(p.SessionID)); err != nil && wireError(err).Code != protocol.CodeNotFound {
		return protocol.Empty{}, err
	}
	if f, err := s.follower(p.SessionID); err == nil {
		s.unfollow(f)
	}
	return protocol.Empty{}, nil
}
