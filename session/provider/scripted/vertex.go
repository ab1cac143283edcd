package scripted

import (
	"cmp"
	"fmt"
	"net/http"
	"path"
	"strings"
)

// vertex reads a streamRawPredict request. Each project has a cache of its own.
func (p *parser) vertex() error {
	if err := p.bearer(); err != nil {
		return err
	}
	_, name, _ := strings.Cut(p.http.URL.Path, "/v1/projects/")
	if ok, _ := path.Match("?*/locations/?*/publishers/anthropic/models/?*", name); !ok {
		return refusal{http.StatusNotFound, "no such publisher model: " + p.http.URL.Path}
	}
	version := p.body.text("anthropic_version")
	if version != "vertex-2023-10-16" && version != currentVersion {
		return fmt.Errorf("invalid anthropic_version %q", version)
	}
	model, _, _ := strings.Cut(path.Base(name), ":")
	err := cmp.Or(p.body.without("model"), p.streaming(), p.messages(model, version))
	p.r.caching.scope, _, _ = strings.Cut(name, "/")
	return err
}
