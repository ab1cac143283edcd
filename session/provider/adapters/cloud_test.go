package adapters_test

import (
	"crypto/hmac"
	"crypto/sha256"
	"fmt"
	"io"
	"net/http"
	"net/http/httptest"
	"os"
	"path/filepath"
	"strings"
	"sync/atomic"
	"testing"

	"github.com/brood/brood/session/provider"
)

func write(t *testing.T, path, text string) string {
	t.Helper()
	if err := os.MkdirAll(filepath.Dir(path), 0o700); err != nil {
		t.Fatal(err)
	}
	if err := os.WriteFile(path, []byte(text), 0o600); err != nil {
		t.Fatal(err)
	}
	return path
}

// signedBy works Signature Version 4 out by hand for the last request, whose path is signed escaped twice.
func (r *rig) signedBy(id, secret, region string) {
	r.t.Helper()
	req, at := r.request, r.request.Header.Get("X-Amz-Date")
	names, lines := "content-length;content-type;host;x-amz-date", fmt.Sprintf("content-length:%d\ncontent-type:application/json\nhost:%s\nx-amz-date:%s\n", len(r.body), req.URL.Host, at)
	if token := req.Header.Get("X-Amz-Security-Token"); token != "" {
		names, lines = names+";x-amz-security-token", lines+"x-amz-security-token:"+token+"\n"
	}
	canonical := fmt.Sprintf("POST\n%s\n\n%s\n%s\n%x", strings.ReplaceAll(req.URL.EscapedPath(), "%", "%25"), lines, names, sha256.Sum256([]byte(r.body)))
	scope := at[:8] + "/" + region + "/bedrock/aws4_request"
	sum := []byte("AWS4" + secret)
	for _, step := range append(strings.Split(scope, "/"), fmt.Sprintf("AWS4-HMAC-SHA256\n%s\n%s\n%x", at, scope, sha256.Sum256([]byte(canonical)))) {
		mac := hmac.New(sha256.New, sum)
		mac.Write([]byte(step))
		sum = mac.Sum(nil)
	}
	if got, want := req.Header.Get("Authorization"), fmt.Sprintf("AWS4-HMAC-SHA256 Credential=%s/%s, SignedHeaders=%s, Signature=%x", id, scope, names, sum); got != want {
		r.t.Errorf("signed\n%s, want\n%s", got, want)
	}
}

func TestV1_BedrockSignsWithKeysFromTheEnvironment(t *testing.T) {
	r := newRig(t, "bedrock")
	r.connect("CLAUDE_CODE_USE_BEDROCK=1", "AWS_REGION=us-west-2", "AWS_ACCESS_KEY_ID=dummy-id", "AWS_SECRET_ACCESS_KEY=dummy-secret", "AWS_SESSION_TOKEN=dummy-session")
	for model, path := range map[string]string{
		"claude-haiku-4-5": "us.anthropic.claude-haiku-4-5-20251001-v1%3A0",
		"arn:aws:bedrock:us-west-2:1:application-inference-profile/x": "arn%3Aaws%3Abedrock%3Aus-west-2%3A1%3Aapplication-inference-profile%2Fx",
	} {
		if r.model = model; strings.HasPrefix(model, "arn") {
			r.model = "bedrock/" + model
		}
		r.complete()
		r.signedBy("dummy-id", "dummy-secret", "us-west-2")
		r.sent("anthropic_version", `"bedrock-2023-05-31"`)
		if got := r.request.URL.EscapedPath(); got != "/model/"+path+"/invoke-with-response-stream" || r.request.Header.Get("X-Amz-Security-Token") != "dummy-session" {
			t.Errorf("sent to %s with %v", got, r.request.Header)
		}
	}
}

func TestV1_BedrockReadsAProfileOnFirstUseAndNoticesALogin(t *testing.T) {
	r, home := newRig(t, "bedrock"), t.TempDir()
	r.connect("CLAUDE_CODE_USE_BEDROCK=1", "HOME="+home, "AWS_PROFILE=work", "AWS_EC2_METADATA_DISABLED=true")
	write(t, filepath.Join(home, ".aws", "config"), "[profile work]\nregion = eu-west-1\n")
	_, err := r.try()
	wantError(t, err, provider.Unauthorized, "aws sso login")

	write(t, filepath.Join(home, ".aws", "credentials"), "[work]\naws_access_key_id = dummy-id\naws_secret_access_key = dummy-secret\n")
	r.complete()
	r.signedBy("dummy-id", "dummy-secret", "eu-west-1")
	if address := r.request.URL.String(); r.posts != 1 || !strings.HasPrefix(address, "https://bedrock-runtime.eu-west-1.amazonaws.com/model/eu.") {
		t.Errorf("sent %d requests, the last to %s", r.posts, address)
	}
}

func TestV1_VertexGetsATokenOnFirstUseAndNoticesALogin(t *testing.T) {
	var asked atomic.Int32
	tokens := func(w http.ResponseWriter, req *http.Request) {
		w.Header().Set("Content-Type", "application/json")
		if asked.Add(1); req.FormValue("refresh_token") != "good" {
			w.WriteHeader(http.StatusBadRequest)
			_, _ = io.WriteString(w, `{"error":"invalid_grant"}`)
			return
		}
		_, _ = io.WriteString(w, `{"access_token":"dummy-access","expires_in":3600}`)
	}
	path := filepath.Join(t.TempDir(), "credentials.json")
	login := func(token string) {
		write(t, path, fmt.Sprintf(`{"type":"authorized_user","client_id":"a","client_secret":"b","refresh_token":%q,"token_uri":"https://tokens.example"}`, token))
	}
	r := newRig(t, "vertex")
	fixture := r.answer
	r.answer = func(req *http.Request) *http.Response {
		if req.URL.Host != "tokens.example" {
			return fixture(req)
		}
		answer := httptest.NewRecorder()
		tokens(answer, req)
		return answer.Result()
	}
	login("expired")
	r.connect("CLAUDE_CODE_USE_VERTEX=1", "ANTHROPIC_VERTEX_PROJECT_ID=acme", "GOOGLE_APPLICATION_CREDENTIALS="+path)
	if _, err := r.client.Resolve("opus"); err != nil || asked.Load() != 0 {
		t.Fatalf("asked for %d tokens before any request: %v", asked.Load(), err)
	}
	_, err := r.try()
	wantError(t, err, provider.Unauthorized, "gcloud auth")

	login("good")
	r.complete()
	before := asked.Load()
	r.complete()
	if got := r.request.Header.Get("Authorization"); got != "Bearer dummy-access" || asked.Load() != before {
		t.Errorf("sent %q, and asked for %d more tokens", got, asked.Load()-before)
	}
}

func TestV1_CloudCredentialsAloneConnectNothing(t *testing.T) {
	r := newRig(t, "bedrock")
	r.connect("AWS_PROFILE=work", "AWS_REGION=us-west-2", "AWS_ACCESS_KEY_ID=dummy-id", "AWS_SECRET_ACCESS_KEY=dummy-secret", "GOOGLE_APPLICATION_CREDENTIALS=x", "GOOGLE_CLOUD_PROJECT=acme")
	if connected := r.client.Endpoints(); len(connected) > 0 {
		t.Errorf("%s is connected", connected[0].Name)
	}
}
