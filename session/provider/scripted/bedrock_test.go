package scripted_test

import (
	"crypto/sha256"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"net/http"
	"strings"
	"testing"
	"time"

	"github.com/aws/aws-sdk-go-v2/aws"
	v4 "github.com/aws/aws-sdk-go-v2/aws/signer/v4"
	"github.com/aws/smithy-go/eventstream"

	"github.com/brood/brood/session/provider/scripted"
)

// unframe reads an event stream with AWS's own decoder, which checks lengths and checksums.
func unframe(t testing.TB, body io.Reader) string {
	var events strings.Builder
	for decoder := eventstream.NewDecoder(); ; {
		message, err := decoder.Decode(body, nil)
		if errors.Is(err, io.EOF) {
			return events.String()
		}
		var chunk struct{ Bytes []byte }
		if err = errors.Join(err, json.Unmarshal(message.Payload, &chunk)); err != nil {
			t.Fatal(err)
		}
		events.Write(chunk.Bytes)
	}
}

func TestBedrockTakesOnlyARightSignature(t *testing.T) {
	type signing struct {
		keys                  aws.Credentials
		service, region, body string
		after                 func(*http.Request)
	}
	for name, spoil := range map[string]func(*signing){
		"":        func(*signing) {},
		"secret":  func(s *signing) { s.keys.SecretAccessKey += "x" },
		"key id":  func(s *signing) { s.keys.AccessKeyID += "X" },
		"token":   func(s *signing) { s.keys.SessionToken = "" },
		"service": func(s *signing) { s.service = "bedrock-runtime" },
		"region":  func(s *signing) { s.region = "eu-west-1" },
		"body":    func(s *signing) { s.body += " " },
		"header":  func(s *signing) { s.after = func(hr *http.Request) { hr.Header.Set("Content-Type", "text/plain") } },
		"path": func(s *signing) {
			s.after = func(hr *http.Request) { hr.URL.RawPath = strings.Replace(hr.URL.RawPath, "%3A", ":", 1) }
		},
	} {
		c := newCaller(t, scripted.Bedrock)
		hr := c.request(c.ask, "global.anthropic.claude-sonnet-5-6", "arn%3Aaws%3Abedrock%3Aus-east-1%3A1%3Ainference-profile%2Fus.anthropic.claude-sonnet-5-6")
		hr.Header = http.Header{"Content-Type": {"application/json"}}
		s := signing{
			aws.Credentials{AccessKeyID: scripted.AccessKeyID, SecretAccessKey: scripted.SecretKey, SessionToken: scripted.SessionToken},
			"bedrock", scripted.Region, strings.Replace(c.frame, "…", c.ask, 1), func(*http.Request) {},
		}
		spoil(&s)
		if err := v4.NewSigner().SignHTTP(t.Context(), s.keys, hr, fmt.Sprintf("%x", sha256.Sum256([]byte(s.body))), s.service, s.region, time.Now()); err != nil {
			t.Fatal(err)
		}
		s.after(hr)
		want := http.StatusForbidden
		if name == "" {
			want = http.StatusOK
		}
		if status, text := c.do(hr); status != want {
			t.Errorf("with a wrong %q: status %d, want %d: %s", name, status, want, text)
		}
	}
}
