package provider

import (
	"bufio"
	"context"
	"errors"
	"fmt"
	"io"
	"iter"
	"net"
	"net/http"
	"net/url"
	"strings"
	"time"

	"github.com/tidwall/gjson"
	"github.com/tmaxmax/go-sse"
)

// MaxEvent bounds one event of a stream, or a response that is not streamed.
const MaxEvent = 32 << 20

var errStalled = errors.New("stalled")

// send makes one attempt. It calls began when the response's first event arrives.
func (e *Endpoint) send(ctx context.Context, wire Wire, call *Call, b *Builder, began func()) error {
	ctx, cancel := context.WithCancelCause(ctx)
	defer cancel(nil)
	watchdog := time.AfterFunc(e.stall, func() { cancel(errStalled) })
	defer watchdog.Stop()

	err := e.exchange(ctx, wire, call, b, began, watchdog)
	if err != nil && errors.Is(context.Cause(ctx), errStalled) {
		return &Error{Message: fmt.Sprintf("the response stalled for %v", e.stall)}
	}
	return err
}

func (e *Endpoint) exchange(ctx context.Context, wire Wire, call *Call, b *Builder, began func(), watchdog *time.Timer) error {
	req, err := wire.Request(ctx, call)
	if err != nil {
		return err
	}
	if header := call.Plan.Header; header[0] != "" {
		req.Header.Set(header[0], header[1])
	}
	resp, err := e.do(req)
	if err != nil {
		return err
	}
	defer resp.Body.Close()
	if err := decode(wire, resp.Header.Get("Content-Type"), &watched{resp.Body, watchdog, e.stall}, b, began); err != nil {
		return err
	}
	if resp.ProtoMajor == 1 {
		// The connection is reused only if its body is read to the end.
		watchdog.Reset(100 * time.Millisecond)
		_, _ = io.CopyN(io.Discard, resp.Body, 4096)
	}
	return nil
}

// do sends a request, and returns a response only if it is a success.
func (e *Endpoint) do(req *http.Request) (*http.Response, error) {
	req.Header.Set("User-Agent", "brood")
	for name, value := range e.Headers {
		req.Header.Set(name, value)
	}
	resp, err := e.HTTP.Do(req)
	if err != nil {
		if wrapped, ok := errors.AsType[*url.Error](err); ok {
			err = wrapped.Err // without the address, which may hold a password
		}
		if op, ok := errors.AsType[*net.OpError](err); ok && op.Op != "dial" || errors.Is(err, io.EOF) {
			return nil, &Error{Message: "the connection was lost: " + err.Error()}
		}
		return nil, &Error{Kind: Unreachable, Message: fmt.Sprintf("cannot reach %s: %v", req.URL.Host, err)}
	}
	if resp.StatusCode/100 != 2 {
		defer resp.Body.Close()
		return nil, responseError(resp)
	}
	return resp, nil
}

// watched puts off a timer for as long as bytes arrive.
type watched struct {
	io.Reader
	timer *time.Timer
	limit time.Duration
}

func (w *watched) Read(p []byte) (int, error) {
	w.timer.Reset(w.limit)
	return w.Reader.Read(p)
}

// decode feeds a response's events to the wire. It succeeds only if the last one came (V2).
func decode(wire Wire, contentType string, body io.Reader, b *Builder, began func()) error {
	events := serverSentEvents(body)
	switch framer, framed := wire.(Framer); {
	case strings.HasPrefix(contentType, "text/html"):
		return &Error{Kind: Rejected, Message: "the server answered with a web page", Advice: "Check the base URL."}
	case strings.HasPrefix(contentType, "application/json"):
		events = wholeBody(body)
	case framed:
		events = framer.Events(body)
	}
	next := wire.Decoder(b)
	for data, err := range events {
		if _, ok := errors.AsType[*Error](err); ok {
			return err
		}
		switch data = strings.TrimSpace(data); {
		case errors.Is(err, bufio.ErrTooLong):
			return &Error{Kind: Rejected, Message: fmt.Sprintf("an event passed Brood's limit of %d MiB", MaxEvent>>20)}
		case err != nil:
			return &Error{Message: "the stream was cut: " + err.Error()}
		case data == "":
			continue
		case data == "[DONE]":
			b.Final = b.Complete
		case !validJSON(data):
			return &Error{Message: "the stream held an event that is not valid JSON"}
		default:
			if err := errors.Join(next(gjson.Parse(data)), b.checkSize()); err != nil {
				return err
			}
			began()
		}
		if b.Final {
			return nil
		}
	}
	if !b.Complete {
		return &Error{Message: "the stream ended before the response was complete"}
	}
	return nil
}

func serverSentEvents(body io.Reader) iter.Seq2[string, error] {
	return func(yield func(string, error) bool) {
		for event, err := range sse.Read(body, &sse.ReadConfig{MaxEventSize: MaxEvent}) {
			if !yield(event.Data, err) {
				return
			}
		}
	}
}

func wholeBody(body io.Reader) iter.Seq2[string, error] {
	return func(yield func(string, error) bool) {
		data, err := io.ReadAll(io.LimitReader(body, MaxEvent+1))
		if len(data) > MaxEvent {
			err = bufio.ErrTooLong
		}
		yield(string(data), err)
	}
}

// GetJSON fetches a document, such as a list of models.
func (e *Endpoint) GetJSON(ctx context.Context, address string, header http.Header) (gjson.Result, error) {
	req, err := http.NewRequestWithContext(ctx, http.MethodGet, address, nil)
	if err != nil {
		return gjson.Result{}, err
	}
	req.Header = header
	resp, err := e.do(req)
	if err != nil {
		return gjson.Result{}, err
	}
	defer resp.Body.Close()
	data, err := io.ReadAll(io.LimitReader(resp.Body, MaxEvent))
	if err != nil || !validJSON(string(data)) {
		return gjson.Result{}, &Error{Kind: Rejected, Message: "the answer is not JSON", Advice: "Check the base URL."}
	}
	return gjson.ParseBytes(data), nil
}
