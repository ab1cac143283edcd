package scripted

import (
	"net/http"
	"strconv"
	"strings"
)

// A format is one provider's API.
type format struct {
	provider string
	// route is how the path of its requests ends.
	route   string
	read    func(*parser) error
	write   func(*stream)
	failure func(*Fault) object
}

// formats lists a longer route before one that it ends with.
var formats = []format{
	{"anthropic", "/v1/messages", (*parser).anthropic, (*stream).anthropic, anthropicError},
	{"codex", "/codex/responses", (*parser).codex, (*stream).responses, openAIError},
	{"openai", "/responses", (*parser).openAI, (*stream).responses, openAIError},
}

func route(hr *http.Request) *format {
	for i := range formats {
		if hr.Method == http.MethodPost && strings.HasSuffix(hr.URL.Path, formats[i].route) {
			return &formats[i]
		}
	}
	return nil
}

func (f *format) fail(w http.ResponseWriter, fault *Fault) {
	w.Header().Set("Content-Type", "application/json")
	if fault.RetryAfter > 0 {
		w.Header().Set("Retry-After", strconv.FormatFloat(fault.RetryAfter.Seconds(), 'f', -1, 64))
	}
	w.WriteHeader(fault.Status)
	_, _ = w.Write(encode(f.failure(fault)))
}
