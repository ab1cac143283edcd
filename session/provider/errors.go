package provider

import (
	"cmp"
	"fmt"
	"io"
	"net/http"
	"strconv"
	"strings"
	"time"
	"unicode"

	"github.com/tidwall/gjson"

	"github.com/brood/brood/catalog/cut"
)

// An ErrorKind says what can be done about an Error.
type ErrorKind int

const (
	Transient      ErrorKind = iota // overload, or a cut or stalled stream: retried
	Unreachable                     // no connection: retried briefly
	RateLimited                     // retried, and slows the provider's other sessions
	Unauthorized                    // the key is wrong or lacks a permission
	SpendLimit                      // credit or quota is used up
	Overflow                        // matches ErrOverflow
	StaleReasoning                  // replayed reasoning was refused: sent once more without
	RefusedImage                    // an image is damaged or too large: sent once more with none
	Rejected                        // anything else that would fail again
)

// An Error is a provider's failure. Those that Complete returns hold no key.
type Error struct {
	Provider string
	Kind     ErrorKind
	// Status is 0 for a failure of the connection or within the stream.
	Status  int
	Code    string
	Message string
	// Advice tells the person what to do.
	Advice     string
	RetryAfter time.Duration
}

func (e *Error) Error() string {
	text := e.Message
	if e.Status != 0 {
		text += fmt.Sprintf(" (HTTP %d)", e.Status)
	}
	if e.Provider != "" {
		text = e.Provider + ": " + text
	}
	if e.Advice != "" {
		text = strings.TrimSuffix(text, ".") + ". " + e.Advice
	}
	return text
}

// Is makes an overflow match ErrOverflow.
func (e *Error) Is(target error) bool { return target == ErrOverflow && e.Kind == Overflow }

// ParseError reads an error in any provider's JSON. status is 0 within a stream.
func ParseError(status int, body gjson.Result) *Error {
	if body.IsArray() {
		body = body.Get("0")
	}
	detail := body
	if inner := body.Get("error"); inner.IsObject() {
		detail = inner
	}
	e := &Error{Status: status}
	e.Message = cmp.Or(detail.Get("message").Str, body.Get("error").Str, body.Get("Message").Str, body.Get("detail").Str, http.StatusText(status), "the provider reported an error")
	if upstream := detail.Get("metadata.raw").Str; upstream != "" {
		e.Message += ": " + upstream
	}
	e.Code = strings.Join(strings.Fields(strings.Join([]string{
		detail.Get("details.error_code").Str, detail.Get("code").Str, detail.Get("type").Str, detail.Get("status").Str,
	}, " ")), " ")
	if delay, err := time.ParseDuration(detail.Get("details.#.retryDelay|0").Str); err == nil {
		e.RetryAfter = delay
	}
	if at := detail.Get("resets_at").Int(); at > 0 {
		e.Message += "; it resets at " + time.Unix(at, 0).Format(time.RFC1123)
	}
	e.Kind = classify(cmp.Or(status, int(detail.Get("code").Num)), strings.ToLower(e.Code), strings.ToLower(e.Message))
	return e
}

// classify prefers codes; wording decides only where a provider gives no code for the case.
func classify(status int, code, message string) ErrorKind {
	has := containsAny
	switch {
	case status == http.StatusPaymentRequired,
		has(code, "spend_limit", "billing", "insufficient_quota", "usage_limit_reached", "usage_not_included"),
		has(message, "credit balance is too low", "specified api usage limits", "spending cap"):
		return SpendLimit
	case status == http.StatusTooManyRequests, has(code, "rate_limit", "throttling", "resource_exhausted"):
		return RateLimited
	case status == http.StatusUnauthorized, status == http.StatusForbidden,
		has(code, "authentication", "permission", "invalid_api_key"), has(message, "api key not valid", "api key expired"):
		return Unauthorized
	case status == http.StatusRequestEntityTooLarge, has(code, "context_length_exceeded", "request_too_large", "exceed_context_size", "json_values_limit"),
		has(message, "prompt is too long", "input is too long", "exceeds the context window", "input token count",
			"maximum context length", "available context size", "exceed context limit"),
		// A history can also outgrow a limit on images, and a summary ends that too.
		has(message, "too much media", "too many images", "images, exceeding the maximum", "many-image requests"):
		return Overflow
	case status >= 500, status == http.StatusRequestTimeout, status == http.StatusConflict:
		return Transient
	case has(code, "invalid_encrypted_content"), has(message, "signature") && has(message, "thinking", "thought"),
		has(message, "thinking") && has(message, "block") && has(message, "prefix", "cannot be modified", "different conversation"):
		return StaleReasoning
	case has(code, "image", "media_processing"), has(message, "process image", "process input image", "image dimensions exceed", "valid image"):
		return RefusedImage
	case status >= 300, has(code, "invalid_", "not_found", "validation", "_policy", "data_residency"):
		return Rejected
	}
	return Transient
}

// responseError reads a response whose status is not a success.
func responseError(resp *http.Response) *Error {
	data, _ := io.ReadAll(io.LimitReader(resp.Body, 64<<10))
	body := gjson.ParseBytes(data)
	if !validJSON(string(data)) {
		body = gjson.ParseBytes(Appendf(nil, `{"message":%s}`, strings.TrimSpace(string(data))))
	}
	e := ParseError(resp.StatusCode, body)
	e.RetryAfter = cmp.Or(retryAfter(resp.Header), e.RetryAfter)
	switch should := resp.Header.Get("X-Should-Retry"); {
	case should == "false" && e.Kind <= RateLimited:
		e.Kind = Rejected
	case should == "true" && e.Kind == Rejected:
		e.Kind = Transient
	}
	return e
}

func validJSON(text string) bool { return depth(text) <= 2*maxDepth && gjson.Valid(text) }

func retryAfter(h http.Header) time.Duration {
	value, unit := h.Get("Retry-After-Ms"), time.Millisecond
	if value == "" {
		value, unit = h.Get("Retry-After"), time.Second
	}
	if n, err := strconv.ParseFloat(value, 64); err == nil && n >= 0 {
		return max(time.Duration(min(n, 1e9)*float64(unit)), time.Millisecond)
	}
	if at, err := http.ParseTime(value); err == nil {
		return max(time.Until(at), time.Millisecond)
	}
	return 0
}

// oneLine makes a provider's words fit for a card or a terminal.
func oneLine(text string) string {
	const limit = 600
	text = strings.Join(strings.FieldsFunc(text, func(r rune) bool { return unicode.IsSpace(r) || unicode.IsControl(r) }), " ")
	return strings.ToValidUTF8(cut.Short(text, limit), "")
}
