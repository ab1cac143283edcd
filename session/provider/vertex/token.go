package vertex

import (
	"context"
	"errors"
	"net"
	"net/http"
	"os"
	"strings"
	"time"

	"github.com/tidwall/gjson"
	"golang.org/x/oauth2"
	"golang.org/x/oauth2/google"
	"golang.org/x/sync/singleflight"

	"github.com/brood/brood/session/provider"
)

const scope = "https://www.googleapis.com/auth/cloud-platform"

// A grant is an access token, and the project of the credentials that it came from, if they name one.
type grant struct{ token, project string }

// An account holds one provider's credentials, from their first use until they fail.
type account struct {
	// flight guards credentials, and lets sessions that start together share one look-up.
	flight      singleflight.Group
	credentials *google.Credentials
}

// grant returns a current token. Google's library cannot be cancelled, so it runs aside.
func (a *account) grant(ctx context.Context, e *provider.Endpoint) (grant, error) {
	select {
	case <-ctx.Done():
		return grant{}, ctx.Err()
	case result := <-a.flight.DoChan("", func() (any, error) { return a.renew(e) }):
		if result.Err != nil {
			return grant{}, explain(result.Err)
		}
		return result.Val.(grant), nil
	}
}

func (a *account) renew(e *provider.Endpoint) (_ grant, err error) {
	if a.credentials == nil {
		if a.credentials, err = find(e); err != nil {
			return grant{}, err
		}
	}
	token, err := a.credentials.TokenSource.Token()
	if err != nil {
		a.credentials = nil // so that a new login is noticed
		return grant{}, err
	}
	return grant{token.AccessToken, a.credentials.ProjectID}, nil
}

func find(e *provider.Endpoint) (*google.Credentials, error) {
	// The context outlives this request: it renews every later token.
	ctx := context.WithValue(context.Background(), oauth2.HTTPClient, &http.Client{Transport: e.HTTP.Transport, Timeout: 30 * time.Second})
	// The library would miss a variable that the settings add.
	path := e.Env("GOOGLE_APPLICATION_CREDENTIALS")
	if path == "" {
		return google.FindDefaultCredentials(ctx, scope)
	}
	data, err := os.ReadFile(path)
	if err != nil {
		return nil, err
	}
	return google.CredentialsFromJSONWithType(ctx, data, google.CredentialsType(gjson.GetBytes(data, "type").Str), scope)
}

// explain tells credentials that are wrong from a token server that is down, which is worth a retry.
func explain(err error) error {
	failure := &provider.Error{Message: "no Google access token: " + err.Error()}
	refused, answered := errors.AsType[*oauth2.RetrieveError](err)
	_, offline := errors.AsType[*net.OpError](err)
	switch {
	case answered && (refused.Response.StatusCode >= http.StatusInternalServerError || refused.Response.StatusCode == http.StatusTooManyRequests):
	// For a service account, the library keeps only the text of a network's error.
	case offline, !answered && strings.HasPrefix(err.Error(), "oauth2: cannot fetch token"):
		failure.Kind, failure.Advice = provider.Unreachable, "Check the network."
	default:
		failure.Kind, failure.Advice = provider.Unauthorized, "Run `gcloud auth application-default login`, or set GOOGLE_APPLICATION_CREDENTIALS."
	}
	return failure
}
