// Package bedrock reaches Claude on Amazon Bedrock, through its Invoke API.
package bedrock

import (
	"cmp"
	"context"
	"net/http"
	"net/url"
	"strings"

	"github.com/brood/brood/catalog/models"
	"github.com/brood/brood/session/provider"
	"github.com/brood/brood/session/provider/anthropic"
)

// anyRegion is the address until the region is known, which may take reading a profile.
const anyRegion = "https://bedrock-runtime.REGION.amazonaws.com"

// Adapter connects Bedrock, with an API key or else with AWS credentials.
func Adapter() *provider.Adapter {
	return &provider.Adapter{
		Name: "bedrock", Vendor: models.Anthropic, BaseURL: anyRegion,
		SwitchVars: []string{"CLAUDE_CODE_USE_BEDROCK"}, KeyVars: []string{"AWS_BEARER_TOKEN_BEDROCK"}, URLVars: []string{"ANTHROPIC_BEDROCK_BASE_URL"},
		SecretVars: []string{"AWS_ACCESS_KEY_ID", "AWS_SECRET_ACCESS_KEY", "AWS_SESSION_TOKEN"},
		Normalize: func(e *provider.Endpoint) {
			e.Region = cmp.Or(e.Region, e.Env("AWS_REGION", "AWS_DEFAULT_REGION"))
			if e.BaseURL == anyRegion && provider.CheckRegion(e.Region) == nil {
				e.BaseURL = address("bedrock-runtime", e.Region)
			}
		},
		Wire: func(e *provider.Endpoint, m models.Model) provider.Wire {
			return wire{anthropic.Wire{Endpoint: e, Model: m}}
		},
		HostID: profileID, List: list,
	}
}

func address(service, region string) string {
	return "https://" + service + "." + region + ".amazonaws.com"
}

// geography is the prefix of the inference profiles that keep requests near the region.
func geography(region string) string {
	for _, prefix := range []string{"us-gov", "us", "eu"} {
		if strings.HasPrefix(region, prefix+"-") {
			return prefix
		}
	}
	return "global"
}

// profileID returns the inference profile of one of Anthropic's models.
func profileID(e *provider.Endpoint, id string) string {
	prefix := geography(region(e))
	if models.Version(id) == 506 && (prefix == "eu" || prefix == "us-gov") {
		return "" // not offered there as of January 2027; the account's own list says when it is
	}
	if date := anthropic.Snapshot(id); date != "" {
		id += "-" + date + "-v1:0"
	} else if id == "claude-opus-4-6" {
		id += "-v1"
	}
	return prefix + ".anthropic." + id
}

type wire struct{ anthropic.Wire }

func (w wire) Request(ctx context.Context, call *provider.Call) (*http.Request, error) {
	e, version := w.Endpoint, anthropic.Version
	if models.Version(w.Model.ID) < 407 {
		version = "bedrock-2023-05-31" // which every model takes, also one behind an ARN
	}
	if err := provider.CheckRegion(region(e)); err != nil {
		return nil, err
	}
	base := e.BaseURL
	if base == anyRegion {
		base = address("bedrock-runtime", region(e))
	}
	body := w.Body(call, provider.Appendf(nil, `"anthropic_version":%s`, version))
	req, err := body.Post(ctx, base+"/model/"+strings.ReplaceAll(url.PathEscape(w.Model.ID), ":", "%3A")+"/invoke-with-response-stream")
	if err != nil {
		return nil, err
	}
	return req, authorize(e, req, body.Reader())
}

// list asks for the account's inference profiles. They are at another host, so
// a person who named an address of their own has no list.
func list(ctx context.Context, e *provider.Endpoint) ([]models.Model, error) {
	if provider.CheckRegion(e.Region) != nil || e.BaseURL != address("bedrock-runtime", e.Region) {
		return nil, provider.ErrNoList
	}
	req, err := http.NewRequestWithContext(ctx, http.MethodGet, address("bedrock", e.Region)+"/inference-profiles?maxResults=1000&type=SYSTEM_DEFINED", nil)
	if err == nil {
		err = authorize(e, req, http.NoBody)
	}
	if err != nil {
		return nil, err
	}
	page, err := e.GetJSON(ctx, req.URL.String(), req.Header)
	var listed []models.Model
	for _, item := range page.Get("inferenceProfileSummaries").Array() {
		if id := item.Get("inferenceProfileId").Str; models.IsClaude(id) {
			m := models.Model{ID: id, Name: item.Get("inferenceProfileName").Str}
			if strings.HasPrefix(id, geography(e.Region)+".") {
				m.Family = models.Family(id) // an alias never sends requests further afield
			}
			listed = append(listed, m)
		}
	}
	return listed, err
}
