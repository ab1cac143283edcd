package scripted

import (
	"cmp"
	"fmt"
	"net/http"
	"os"
	"path"
	"strings"
)

const (
	tokenRoute   = "/oauth2/token"
	refreshToken = "scripted-refresh-token"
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

// googleCredentials writes a person's application default credentials, for which this server grants the tokens.
func (s *Server) googleCredentials() string {
	file, err := os.CreateTemp("", "brood-scripted-*.json")
	if err != nil {
		panic(err)
	}
	s.mu.Lock()
	s.files = append(s.files, file.Name())
	s.mu.Unlock()
	_, err = file.Write(encode(object{
		"type": "authorized_user", "client_id": "scripted", "client_secret": "scripted",
		"refresh_token": refreshToken, "token_uri": s.URL + tokenRoute,
	}))
	if err = cmp.Or(err, file.Close()); err != nil {
		panic(err)
	}
	return file.Name()
}

func grantToken(w http.ResponseWriter, hr *http.Request) {
	w.Header().Set("Content-Type", "application/json")
	answer := object{"access_token": Key, "token_type": "Bearer", "expires_in": 3600}
	if hr.PostFormValue("refresh_token") != refreshToken {
		w.WriteHeader(http.StatusBadRequest)
		answer = object{"error": "invalid_grant"}
	}
	_, _ = w.Write(encode(answer))
}
