package scripted

import (
	"cmp"
	"crypto/hmac"
	"crypto/sha256"
	"encoding/binary"
	"encoding/hex"
	"errors"
	"fmt"
	"hash/crc32"
	"net/http"
	"net/url"
	"path"
	"slices"
	"strings"

	"github.com/brood/brood/catalog/models"
)

// The dummy AWS credentials that EnvFor gives.
const (
	AccessKeyID  = "AKIASCRIPTED00000000"
	SecretKey    = "scripted/secret/0123456789abcdef"
	SessionToken = "scripted-session-token"
	Region       = "us-east-1"
)

// bedrock reads an InvokeModelWithResponseStream request.
func (p *parser) bedrock() error {
	if p.bearer() != nil {
		if err := checkSigV4(p.http, p.r.Body); err != nil {
			return refusal{http.StatusForbidden, err.Error()}
		}
	}
	escaped := path.Dir(p.http.URL.EscapedPath())
	model, err := url.PathUnescape(path.Base(escaped))
	switch version := p.body.text("anthropic_version"); {
	case err != nil || path.Base(path.Dir(escaped)) != "model":
		return refusal{http.StatusNotFound, "the model's id must be one segment of the path"}
	case version != "bedrock-2023-05-31" && (version != currentVersion || models.Version(model) < 407 && models.IsClaude(model)):
		return fmt.Errorf("invalid anthropic_version %q for this model", version)
	}
	return cmp.Or(p.body.without("model", "stream"), p.messages(model, p.body.text("anthropic_version")))
}

// checkSigV4 follows AWS's description of the signature, and shares no code with the SDK that makes it.
func checkSigV4(hr *http.Request, body []byte) error {
	fields, ok := strings.CutPrefix(hr.Header.Get("Authorization"), "AWS4-HMAC-SHA256 ")
	if !ok {
		return errors.New("missing authentication token")
	}
	given := map[string]string{}
	for field := range strings.SplitSeq(fields, ",") {
		name, value, _ := strings.Cut(strings.TrimSpace(field), "=")
		given[name] = value
	}
	stamp, signed := hr.Header.Get("X-Amz-Date"), strings.Split(given["SignedHeaders"], ";")
	day, _, _ := strings.Cut(stamp, "T")
	scope := day + "/" + Region + "/bedrock/aws4_request"
	switch {
	case given["Credential"] != AccessKeyID+"/"+scope || hr.Header.Get("X-Amz-Security-Token") != SessionToken:
		return errors.New("the security token or the credential's scope is invalid")
	case !slices.Contains(signed, "host") || !slices.Contains(signed, "x-amz-date"):
		return errors.New("host and x-amz-date must be signed")
	}
	// Every service but S3 escapes the path a second time.
	escaped := strings.NewReplacer("%2F", "/", "+", "%20").Replace(url.QueryEscape(hr.URL.EscapedPath()))
	canonical := []string{hr.Method, escaped, hr.URL.Query().Encode()}
	for _, name := range signed {
		value := strings.Join(hr.Header.Values(name), ",")
		if name == "host" {
			value = hr.Host
		}
		canonical = append(canonical, name+":"+strings.Join(strings.Fields(value), " "))
	}
	canonical = append(canonical, "", given["SignedHeaders"], fmt.Sprintf("%x", sha256.Sum256(body)))
	text := fmt.Sprintf("AWS4-HMAC-SHA256\n%s\n%s\n%x", stamp, scope, sha256.Sum256([]byte(strings.Join(canonical, "\n"))))
	key := []byte("AWS4" + SecretKey)
	for _, part := range append(strings.Split(scope, "/"), text) {
		mac := hmac.New(sha256.New, key)
		mac.Write([]byte(part))
		key = mac.Sum(nil)
	}
	if given["Signature"] != hex.EncodeToString(key) {
		return errors.New("the request signature we calculated does not match the signature you provided")
	}
	return nil
}

func bedrockError(f *Fault) object { return object{"message": cmp.Or(f.Message, "scripted error")} }

// bedrock wraps the Messages API's events in AWS's event stream.
func (s *stream) bedrock() {
	s.w.Header().Set("Content-Type", "application/vnd.amazon.eventstream")
	s.messages(func(kind string, event object) {
		event["type"] = kind
		s.frame(object{"bytes": encode(event), "p": "abcdefgh"}, ":message-type", "event", ":event-type", "chunk")
	}, func(f *Fault) {
		s.frame(bedrockError(f), ":message-type", "exception", ":exception-type", "serviceUnavailableException")
	})
}

// frame writes one message: two lengths and their checksum, the headers, the payload, and a checksum of all.
func (s *stream) frame(payload object, pairs ...string) {
	const stringValue, overhead = 7, 16
	var headers []byte
	for pair := range slices.Chunk(append(pairs, ":content-type", "application/json"), 2) {
		headers = append(append(append(headers, byte(len(pair[0]))), pair[0]...), stringValue)
		headers = append(binary.BigEndian.AppendUint16(headers, uint16(len(pair[1]))), pair[1]...)
	}
	data, put := encode(payload), binary.BigEndian.AppendUint32
	frame := put(put(nil, uint32(overhead+len(headers)+len(data))), uint32(len(headers)))
	frame = slices.Concat(put(frame, crc32.ChecksumIEEE(frame)), headers, data)
	_, _ = s.w.Write(put(frame, crc32.ChecksumIEEE(frame)))
}
