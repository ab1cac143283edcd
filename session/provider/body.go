package provider

import (
	"bytes"
	"context"
	"io"
	"net"
	"net/http"
	"slices"
	"unsafe"

	"github.com/brood/brood/cache"
)

// A Body is a request as a list of segments. It refers to them and copies none.
type Body struct {
	segments [][]byte
	size     int
}

// NewBody returns a body with room for the call's segments.
func NewBody(c *Call) *Body { return &Body{segments: make([][]byte, 0, 2*len(c.Pieces)+32)} }

// Add appends a segment, which must not change afterwards.
func (b *Body) Add(segment []byte) {
	if len(segment) > 0 {
		b.segments, b.size = append(b.segments, segment), b.size+len(segment)
	}
}

// Text appends literal JSON.
func (b *Body) Text(literals ...string) {
	for _, s := range literals {
		b.Add(unsafe.Slice(unsafe.StringData(s), len(s))) // segments are only read
	}
}

// Field appends a comma and a member with a string value, unless that is empty.
func (b *Body) Field(name, value string) {
	if value != "" {
		b.Add(Appendf(nil, `,%s:%s`, name, value))
	}
}

// Comma appends a comma, unless an array has just been opened.
func (b *Body) Comma() {
	if last := b.segments[len(b.segments)-1]; last[len(last)-1] != '[' {
		b.Text(",")
	}
}

// Items appends values to an open array.
func (b *Body) Items(values []byte) {
	if len(values) > 0 {
		b.Comma()
		b.Add(values)
	}
}

// Marked is Items, with marker inserted at the offset when marked is set.
func (b *Body) Marked(values []byte, marked bool, at int, marker string) {
	if !marked || at <= 0 {
		b.Items(values)
		return
	}
	b.Items(values[:at])
	b.Text(marker)
	b.Add(values[at:])
}

// Tools appends the call's tools between two literals, or nothing if it has none.
func (b *Body) Tools(c *Call, before, after, marker string) {
	if head := c.Head; len(head.SharedTools)+len(head.OtherTools) > 0 {
		b.Text(before)
		b.Marked(head.SharedTools, c.Plan.Marked(cache.SharedTools), len(head.SharedTools)-1, marker)
		b.Items(head.OtherTools)
		b.Text(after)
	}
}

// Entries appends a stretch of the call's history to an open array.
func (b *Body) Entries(c *Call, from, to int, marker string) {
	for i := from; i < to; i++ {
		b.Marked(c.Pieces[i].Data, c.Plan.Marked(cache.FirstEntry+i), c.Pieces[i].MarkAt, marker)
	}
}

// AfterResults appends one message with all that follows a turn's results, if
// anything does. open starts the message and its array of parts.
func (b *Body) AfterResults(c *Call, from, to int, open, marker string) {
	rest := c.Results(from, to)
	if rest == to && !slices.ContainsFunc(c.Pieces[from:rest], func(p *Piece) bool { return len(p.After) > 0 }) {
		return
	}
	b.Comma()
	b.Text(open)
	for _, piece := range c.Pieces[from:rest] {
		b.Items(piece.After)
	}
	b.Entries(c, rest, to, marker)
	b.Text("]}")
}

// Reader reads the body from its start.
func (b *Body) Reader() io.Reader {
	segments := net.Buffers(slices.Clone(b.segments))
	return &segments
}

// Post returns a request that sends the body.
func (b *Body) Post(ctx context.Context, url string) (*http.Request, error) {
	req, err := http.NewRequestWithContext(ctx, http.MethodPost, url, nil)
	if err != nil {
		return nil, err
	}
	req.GetBody = func() (io.ReadCloser, error) { return io.NopCloser(b.Reader()), nil }
	req.Body, req.ContentLength = io.NopCloser(b.Reader()), int64(b.size)
	req.Header.Set("Content-Type", "application/json")
	return req, nil
}

// Join appends a comma to a list of values that is not empty.
func Join(values []byte) []byte {
	if len(values) == 0 || bytes.HasSuffix(values, []byte("[")) {
		return values
	}
	return append(values, ',')
}
