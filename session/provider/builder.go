package provider

import (
	"crypto/rand"
	"encoding/json"
	"fmt"
	"strings"
	"time"

	"github.com/brood/brood/session/transcript"
)

const (
	// maxReply bounds what one response may hold, in bytes, and maxParts its blocks.
	maxReply = 16 << 20
	maxParts = 4096
	// MintedID starts the id of a call that came with none that can be used.
	MintedID = "brood_"
	maxID    = 64
)

// A Builder gathers one response into a Reply, whatever its format.
type Builder struct {
	// Stop and Usage are the decoder's to set.
	Stop  transcript.Stop
	Usage transcript.Usage
	// Cost is set by a provider that states it.
	Cost *float64
	// CacheUnreported means that the provider did not say how much it read from cache.
	CacheUnreported bool
	// Complete means that the stream may end here, and Final that it has: its last event is in (V2).
	Complete, Final bool
	// Seal, if set, runs after the last event. It signs blocks whose signatures came in pieces.
	Seal func()

	sink  Sink
	parts []*Part
	size  int
}

// A Part is one block in progress.
type Part struct {
	ID, Name string
	// Malformed, if set, says why a call cannot be used.
	Malformed string

	kind    transcript.BlockType
	text    strings.Builder
	replay  string
	builder *Builder
}

// Open starts a block.
func (b *Builder) Open(kind transcript.BlockType) *Part {
	p := &Part{kind: kind, builder: b}
	b.parts = append(b.parts, p)
	return p
}

// Tail returns the last block if it is of this kind and not yet signed, else a new one.
func (b *Builder) Tail(kind transcript.BlockType) *Part {
	if n := len(b.parts); n > 0 && b.parts[n-1].kind == kind && b.parts[n-1].replay == "" {
		return b.parts[n-1]
	}
	return b.Open(kind)
}

// Call starts a tool call, whose text is its arguments.
func (b *Builder) Call(id, name string) *Part {
	p := b.Open(transcript.ToolCall)
	p.ID, p.Name = strings.Clone(id), strings.Clone(name)
	if name != "" {
		b.sink.Calling(p.Name)
	}
	return p
}

// Add appends to the block's text.
func (p *Part) Add(text string) {
	if text == "" {
		return
	}
	p.text.WriteString(text)
	p.builder.Count(len(text))
	if p.kind != transcript.ToolCall {
		p.builder.sink.Delta(p.kind, text)
	}
}

// Sign sets what the provider wants back with the block.
func (p *Part) Sign(replay string) {
	p.builder.Count(len(replay) - len(p.replay))
	p.replay = strings.Clone(replay)
}

// Text returns what has been added.
func (p *Part) Text() string { return p.text.String() }

// Count charges bytes that a decoder keeps by itself against the reply's limit.
func (b *Builder) Count(n int) { b.size += n }

// SetInput records usage for formats whose input count includes the cached tokens.
func (b *Builder) SetInput(input, read, written int64) {
	b.Usage.CacheRead, b.Usage.CacheWrite = int(max(read, 0)), int(max(written, 0))
	b.Usage.Uncached = max(int(input)-b.Usage.CacheRead-b.Usage.CacheWrite, 0)
}

func (b *Builder) checkSize() error {
	if b.size > maxReply || len(b.parts) > maxParts {
		return &Error{Kind: Rejected, Message: fmt.Sprintf("the reply passed Brood's limit of %d MiB or %d blocks", maxReply>>20, maxParts)}
	}
	return nil
}

// entry returns the Reply, in a form that any provider will take back after history.
func (b *Builder) entry(history []*transcript.Entry) *transcript.Entry {
	if b.Seal != nil {
		b.Seal()
	}
	e := &transcript.Entry{Kind: transcript.Reply, Response: &transcript.Response{Stop: b.Stop, Usage: b.Usage}}
	ids := map[string]int{}
	for i, p := range b.parts {
		block := transcript.Block{Type: p.kind, Replay: p.replay}
		if p.kind == transcript.ToolCall {
			p.fillCall(&block, b.Stop, i == len(b.parts)-1)
			if _, taken := ids[block.CallID]; taken || block.CallID == "" || identifier(block.CallID) != block.CallID {
				block.CallID = mintID()
			}
			ids[block.CallID] = len(e.Blocks)
		} else if block.Text = p.Text(); block.Text == "" && block.Replay == "" {
			continue
		}
		e.Blocks = append(e.Blocks, block)
	}
	if len(ids) > 0 {
		renameReused(e, ids, history)
	}
	if stop := &e.Response.Stop; *stop != transcript.MaxTokens && *stop != transcript.Refusal {
		// Servers disagree on whether a reply with calls says so.
		if *stop = transcript.EndTurn; len(ids) > 0 {
			*stop = transcript.ToolUse
		}
	}
	return e
}

// renameReused gives new ids to calls of servers that number each reply's from zero.
func renameReused(e *transcript.Entry, ids map[string]int, history []*transcript.Entry) {
	for _, earlier := range history {
		if earlier.Kind != transcript.Reply {
			continue
		}
		for i := range earlier.Blocks {
			if at, ok := ids[earlier.Blocks[i].CallID]; ok {
				e.Blocks[at].CallID = mintID()
			}
		}
	}
}

func mintID() string { return MintedID + rand.Text()[:16] }

func (p *Part) fillCall(block *transcript.Block, stop transcript.Stop, last bool) {
	block.CallID, block.Name, block.Input = p.ID, identifier(p.Name), json.RawMessage("{}")
	if block.Name == "" {
		block.Name = "unnamed"
	}
	arguments := strings.TrimSpace(p.Text())
	valid := strings.HasPrefix(arguments, "{") && json.Valid([]byte(arguments))
	switch {
	case p.Malformed != "":
		block.Malformed = p.Malformed
	case stop == transcript.Refusal:
		block.Malformed = "the provider stopped this response, so the call may be incomplete"
	case stop == transcript.MaxTokens && last && !valid:
		block.Malformed = "the arguments were cut off at the output limit; do the work in smaller calls"
	case valid && depth(arguments) > maxDepth:
		block.Malformed = fmt.Sprintf("the arguments are nested more than %d deep", maxDepth)
	case valid:
		block.Input = appendCanonical(nil, arguments)
	case arguments != "" && arguments != "null":
		block.Malformed = fmt.Sprintf("the arguments are not a valid JSON object (they began %.120q); send the call again", arguments)
	}
}

// maxDepth bounds the nesting of JSON from a provider, which is parsed recursively and then stored.
const maxDepth = 200

func depth(text string) (deepest int) {
	level, quoted := 0, false
	for i := 0; i < len(text); i++ {
		switch c := text[i]; {
		case c == '"':
			quoted = !quoted
		case quoted && c == '\\':
			i++
		case quoted:
		case c == '{' || c == '[':
			level++
			deepest = max(deepest, level)
		case c == '}' || c == ']':
			level--
		}
	}
	return deepest
}

// identifier respells an id or tool name in the characters that every provider takes.
func identifier(s string) string {
	s = strings.Map(func(r rune) rune {
		if r == '-' || r >= '0' && r <= '9' || r >= 'a' && r <= 'z' || r >= 'A' && r <= 'Z' {
			return r
		}
		return '_'
	}, s)
	return s[:min(len(s), maxID)]
}

type discard struct{}

func (discard) Delta(transcript.BlockType, string) {}
func (discard) Calling(string)                     {}
func (discard) Wasted(transcript.Usage)            {}
func (discard) Retry(int, time.Duration, error)    {}
