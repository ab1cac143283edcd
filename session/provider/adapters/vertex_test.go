package adapters_test

import (
	"crypto/rand"
	"crypto/rsa"
	"crypto/x509"
	"encoding/json"
	"encoding/pem"
	"io"
	"net/http"
	"net/http/httptest"
	"path/filepath"
	"strings"
	"sync/atomic"
	"testing"

	"golang.org/x/oauth2/jws" //nolint:staticcheck // It is the counterpart of what signs the assertion.

	"github.com/brood/brood/session/provider"
)

func TestV1_VertexExchangesAServiceAccountsKeyForAToken(t *testing.T) {
	key, err := rsa.GenerateKey(rand.Reader, 1024)
	if err != nil {
		t.Fatal(err)
	}
	// The token server drops its first connection, is then busy twice, and at last answers.
	var asked atomic.Int32
	tokens := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, req *http.Request) {
		assertion := req.FormValue("assertion")
		claims, err := jws.Decode(assertion)
		switch n := asked.Add(1); {
		case err != nil || jws.Verify(assertion, &key.PublicKey) != nil || claims.Iss != "brood@acme.example" ||
			claims.Scope != "https://www.googleapis.com/auth/cloud-platform" || req.FormValue("grant_type") != "urn:ietf:params:oauth:grant-type:jwt-bearer":
			http.Error(w, `{"error":"invalid_grant"}`, http.StatusBadRequest)
		case n == 1:
			panic(http.ErrAbortHandler)
		case n == 2:
			w.WriteHeader(http.StatusServiceUnavailable)
		case n == 3:
			w.WriteHeader(http.StatusTooManyRequests)
		default:
			_, _ = io.WriteString(w, `{"access_token":"dummy-access","expires_in":3600}`)
		}
	}))
	defer tokens.Close()
	connect := func(email string) *rig {
		account, _ := json.Marshal(map[string]string{
			"type": "service_account", "project_id": "from-the-file", "client_email": email, "token_uri": tokens.URL,
			"private_key": string(pem.EncodeToMemory(&pem.Block{Type: "RSA PRIVATE KEY", Bytes: x509.MarshalPKCS1PrivateKey(key)})),
		})
		r := newRig(t, "vertex")
		r.connect("CLAUDE_CODE_USE_VERTEX=1", "GOOGLE_APPLICATION_CREDENTIALS="+write(t, filepath.Join(t.TempDir(), "account.json"), string(account)))
		r.client.Endpoints()[0].HTTP.Transport = transport(func(req *http.Request) (*http.Response, error) {
			if strings.HasPrefix(req.URL.String(), tokens.URL) {
				return tokens.Client().Transport.RoundTrip(req)
			}
			return r.RoundTrip(req)
		})
		return r
	}

	r := connect("brood@acme.example")
	r.complete()
	r.complete()
	if got := r.request.Header.Get("Authorization"); got != "Bearer dummy-access" || asked.Load() != 4 || !strings.Contains(r.request.URL.Path, "/projects/from-the-file/") {
		t.Errorf("sent %q to %s, after asking for %d tokens", got, r.request.URL, asked.Load())
	}

	r = connect("stranger@acme.example")
	_, err = r.try()
	if wantError(t, err, provider.Unauthorized, "invalid_grant"); asked.Load() != 5 || r.posts > 0 {
		t.Errorf("asked for %d tokens in all, and sent %d requests", asked.Load(), r.posts)
	}
}

type transport func(*http.Request) (*http.Response, error)

func (f transport) RoundTrip(req *http.Request) (*http.Response, error) { return f(req) }
