package tool

import (
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"strings"

	"github.com/bmatcuk/doublestar/v4"

	"github.com/brood/brood/session/tool/search"
)

const maxGlobPaths = 200

func globTool() *Tool {
	return &Tool{
		Name: "Glob",
		Description: "Lists files that match a glob such as src/**/*.{ts,tsx}, sorted by path. A pattern with no slash matches names at any depth. " +
			"Skips what git ignores, unless path names an ignored folder.",
		Schema: json.RawMessage(`{"type":"object","properties":{"pattern":{"type":"string"},` +
			`"path":{"type":"string","description":"Folder to search; default the working directory"}},"required":["pattern"]}`),
		Concurrent: true,
		prepare:    prepareGlob,
	}
}

func prepareGlob(w *Workspace, input json.RawMessage) (*Call, error) {
	var in struct {
		Pattern string `json:"pattern"`
		Path    string `json:"path"`
	}
	if err := Decode(input, &in, "pattern"); err != nil {
		return nil, err
	}
	if in.Pattern == "" {
		return nil, errors.New(`"pattern" must not be empty`)
	}
	// The folders that a pattern spells out are where the search starts, and what permission is asked for.
	base, pattern, depth := "", filepath.ToSlash(in.Pattern), 0
	if strings.HasSuffix(pattern, "/") {
		pattern += "**"
	}
	if strings.Contains(pattern, "/") {
		base, pattern = doublestar.SplitPattern(pattern)
		if !strings.Contains(pattern, "**") {
			depth = strings.Count(pattern, "/") + 1
		}
		if !strings.HasPrefix(pattern, "**/") {
			pattern = "./" + pattern
		}
	}
	g, err := parseGlob("pattern", pattern)
	if err != nil {
		return nil, err
	}
	s, err := newScope(w, in.Path, base)
	if err != nil {
		return nil, err
	}
	return s.call(func(ctx context.Context) Result { return runGlob(ctx, s, g, depth) }), nil
}

func runGlob(ctx context.Context, s *scope, g glob, depth int) Result {
	if info, err := os.Stat(s.named); err != nil {
		return s.root.failed("search", err)
	} else if !info.IsDir() {
		return s.root.failed("search", errors.New("it is not a directory"))
	}
	s.walk(ctx, depth, func() func(search.File) {
		return func(f search.File) {
			if g.matches(f.Rel) {
				s.add(f.Rel, 1)
			}
		}
	})
	p := &page{limit: maxGlobPaths}
	fields := func() Fields { return s.fields(p) }
	if len(s.found) == 0 {
		return s.result("No files found", fields)
	}
	for _, h := range s.found {
		p.add(func() string { return s.shown(h.rel) })
	}
	if p.full {
		return s.result(fmt.Sprintf("%s[The first %d of %d files. Narrow the pattern or the path to see the rest.]", p.text, p.shown, len(s.found)), fields)
	}
	return s.result(p.String(), fields)
}
