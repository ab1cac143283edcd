package rpc

import (
	"context"

	"github.com/brood/brood/rpc/protocol"
	"github.com/brood/brood/session"
	"github.com/brood/brood/session/transcript"
)

func (s *server) explainCache(_ context.Context, p protocol.SessionParams) (*protocol.CacheResult, error) {
	c, err := s.conversation(p.SessionID)
	if err != nil {
		return nil, err
	}
	return Cache(c)
}

// Cache accounts for a conversation's requests (C6).
func Cache(c *session.Conversation) (*protocol.CacheResult, error) {
	snap := c.Snapshot(0)
	result := &protocol.CacheResult{Usage: protocol.Usage(snap.Usage)}
	for _, v := range snap.Sessions {
		s := protocol.SessionRequests{ID: v.ID, Number: v.Number, Title: v.Title, Usage: protocol.Usage(v.Usage), Requests: []protocol.ModelRequest{}}
		for from := 0; from < v.Entries; from += maxPage {
			page, err := c.Entries(v.ID, from, min(from+maxPage, v.Entries))
			if err != nil {
				return nil, err
			}
			for i, e := range page {
				// A reply that the host wrote, such as the stub of a stopped one, has no model.
				if e.Response != nil && e.Response.Model != "" {
					s.Requests = append(s.Requests, modelRequest(from+i, e))
				}
			}
		}
		result.Sessions = append(result.Sessions, s)
	}
	return result, nil
}

func modelRequest(index int, e *transcript.Entry) protocol.ModelRequest {
	r := e.Response
	request := protocol.ModelRequest{Entry: index, At: e.At, Model: r.Model, Usage: protocol.Usage(r.Usage), Compaction: e.Kind == transcript.Summary}
	if m := r.Miss; m != nil {
		request.Miss = &protocol.Miss{Cause: string(m.Cause), Detail: m.Detail, Tokens: m.Tokens, Cost: m.Cost}
	}
	return request
}
