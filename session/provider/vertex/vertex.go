// Package vertex reaches Claude on Google Cloud's Vertex AI.
package vertex

import (
	"cmp"
	"context"
	"errors"
	"net/http"
	"net/url"
	"strings"

	"github.com/brood/brood/catalog/models"
	"github.com/brood/brood/session/provider"
	"github.com/brood/brood/session/provider/anthropic"
)

const global = "https://aiplatform.googleapis.com"

// Adapter connects Vertex, with an access token or else with Application Default Credentials.
func Adapter() *provider.Adapter {
	return &provider.Adapter{
		Name: "vertex", Vendor: models.Anthropic, BaseURL: global,
		SwitchVars: []string{"CLAUDE_CODE_USE_VERTEX"}, KeyVars: []string{"ANTHROPIC_VERTEX_ACCESS_TOKEN"}, URLVars: []string{"ANTHROPIC_VERTEX_BASE_URL"},
		Normalize: normalize,
		HostID: func(_ *provider.Endpoint, id string) string {
			return strings.TrimSuffix(id+"@"+anthropic.Snapshot(id), "@")
		},
		Wire: func(e *provider.Endpoint, m models.Model) provider.Wire {
			return wire{anthropic.Wire{Endpoint: e, Model: m}}
		},
	}
}

func normalize(e *provider.Endpoint) {
	e.Region = cmp.Or(e.Region, e.Env("CLOUD_ML_REGION", "GOOGLE_CLOUD_LOCATION"), "global")
	e.Project = cmp.Or(e.Project, e.Env("ANTHROPIC_VERTEX_PROJECT_ID", "GOOGLE_CLOUD_PROJECT", "GCLOUD_PROJECT"))
	switch e.BaseURL = strings.TrimSuffix(e.BaseURL, "/v1"); {
	case e.BaseURL != global || e.Region == "global" || provider.CheckRegion(e.Region) != nil:
	case e.Region == "us" || e.Region == "eu":
		e.BaseURL = "https://aiplatform." + e.Region + ".rep.googleapis.com"
	default:
		e.BaseURL = "https://" + e.Region + "-aiplatform.googleapis.com"
	}
}

type wire struct{ anthropic.Wire }

func (w wire) Request(ctx context.Context, call *provider.Call) (*http.Request, error) {
	e := w.Endpoint
	if err := provider.CheckRegion(e.Region); err != nil {
		return nil, err
	}
	access := grant{token: e.APIKey}
	if access.token == "" && !e.On("CLAUDE_CODE_SKIP_VERTEX_AUTH") {
		var err error
		if access, err = provider.State[account](e).grant(ctx, e); err != nil {
			return nil, err
		}
	}
	project := cmp.Or(e.Project, access.project)
	if project == "" {
		return nil, errors.New("no Google Cloud project is named: set ANTHROPIC_VERTEX_PROJECT_ID")
	}
	address := e.BaseURL + "/v1/projects/" + url.PathEscape(project) + "/locations/" + e.Region +
		"/publishers/anthropic/models/" + url.PathEscape(w.Model.ID) + ":streamRawPredict"
	req, err := w.Body(call, provider.Appendf(nil, `"anthropic_version":%s,"stream":true`, anthropic.Version)).Post(ctx, address)
	if err == nil && access.token != "" {
		req.Header.Set("Authorization", "Bearer "+access.token)
	}
	return req, err
}
