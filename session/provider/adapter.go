package provider

import (
	"context"
	"io"
	"iter"
	"net/http"

	"github.com/tidwall/gjson"

	"github.com/brood/brood/cache"
	"github.com/brood/brood/catalog/models"
	"github.com/brood/brood/session/transcript"
)

// An Adapter is one kind of provider: how it is connected, and how it is spoken to.
type Adapter struct {
	// Name is the "type" in settings, and the name of the provider that the variables below connect.
	Name string
	// Any one of KeyVars, URLVars or SwitchVars connects the provider. The first that is set counts.
	KeyVars, URLVars, SwitchVars []string
	// HeadersVar holds more headers, a "Name: value" on each line. HeaderVars
	// maps the names of headers to variables that hold one value.
	HeadersVar string
	HeaderVars map[string]string
	// SecretVars hold further credentials, which the adapter reads itself.
	SecretVars []string
	// BaseURL is the default address, if there is one.
	BaseURL string
	// Normalize, if set, completes a new endpoint's address, region or project. It does no I/O.
	Normalize func(*Endpoint)
	// Vendor names the table of models that the provider offers before its own list is known.
	Vendor string
	// HostID, if set, turns a vendor's id into this provider's; empty means that it lacks the model.
	HostID func(e *Endpoint, id string) string
	// Unpriced means that the vendor's list prices do not apply.
	Unpriced bool
	// MaxWindow, if set, is below the vendor's own context windows.
	MaxWindow int
	// Wire chooses the format for a model.
	Wire func(*Endpoint, models.Model) Wire
	// Fallback, if set, is the format for a server at another address that lacks the first one's route.
	Fallback func(*Endpoint, models.Model) Wire
	// List, if set, fetches the provider's own list of models.
	List func(context.Context, *Endpoint) ([]models.Model, error)
}

// A Wire speaks one format to one model. Retries, streaming and errors are the Client's.
type Wire interface {
	// Format names the encoding: wires of one name encode alike.
	Format() string
	Policy() cache.Policy
	// EncodeTool, EncodeSystem and EncodeEntry are called once for each value.
	// replay says whether this model wrote the entry and can take its Replay fields back.
	EncodeTool(Tool) []byte
	EncodeSystem([]string) []byte
	EncodeEntry(e *transcript.Entry, replay bool) Piece
	// Request frames the encoded parts and signs the result.
	Request(context.Context, *Call) (*http.Request, error)
	// Decoder returns a function that takes one response's events in order. A
	// response that is not streamed arrives as a single event.
	Decoder(*Builder) func(gjson.Result) error
}

// A Framer is a Wire whose streams are not server-sent events.
type Framer interface {
	Events(io.Reader) iter.Seq2[string, error]
}

// A Verifier is a Wire that can tell when a seemingly good response is not.
type Verifier interface {
	Verify(context.Context, *Call, transcript.Usage) error
}

// A Piece is one encoded entry: JSON values separated by commas.
type Piece struct {
	Data []byte
	// After holds what must wait until the step's last result, such as a tool's images.
	After []byte
	// MarkAt is the offset in Data at which a breakpoint can be inserted.
	MarkAt int

	part cache.Part
}

// A Head is an encoded Prefix. Its tools are separated by commas.
type Head struct {
	SharedTools, OtherTools, System []byte

	of     *Prefix
	format string
	parts  [cache.FirstEntry]cache.Part
}

// A Call is a request whose parts are encoded.
type Call struct {
	// Effort is one that the model takes, or empty.
	Effort string
	// Lacks is what the provider has refused before. Images are already left out.
	Lacks Feature
	Head  *Head
	// Pieces are the entries of History, encoded.
	History []*transcript.Entry
	Pieces  []*Piece
	Shape   cache.Shape
	Plan    cache.Plan

	// previous is the response that the history's last reply came in, if any.
	previous *transcript.Response
}

// Turns yields the bounds of each message: one Reply, or a stretch of other entries.
func (c *Call) Turns() iter.Seq2[int, int] {
	return func(yield func(int, int) bool) {
		for from := 0; from < len(c.History); {
			to := from + 1
			for to < len(c.History) && (c.History[to].Kind == transcript.Reply) == (c.History[from].Kind == transcript.Reply) {
				to++
			}
			if !yield(from, to) {
				return
			}
			from = to
		}
	}
}

// Results returns where the tool results end with which a turn begins.
func (c *Call) Results(from, to int) int {
	for from < to && c.History[from].Kind == transcript.Result {
		from++
	}
	return from
}

// extended returns the response to the request that this one extends, if the provider counted its tokens.
func (c *Call) extended() *transcript.Response {
	s, previous := &c.Shape, c.previous
	if previous == nil || previous.Model != s.Model || previous.Sent == nil || previous.Sent.Entries != s.Previous+1-cache.FirstEntry || previous.Usage.Input() == 0 {
		return nil
	}
	return previous
}

// Input estimates the request's tokens. It builds on the provider's own count
// of the previous request, if this one extends that.
func (c *Call) Input() int {
	s, previous := &c.Shape, c.extended()
	if previous == nil {
		return s.Tokens()
	}
	added := cache.Shape{Parts: s.Parts[s.Previous+1:]}
	return previous.Usage.Input() + added.Tokens()
}
