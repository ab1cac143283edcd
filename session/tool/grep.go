package tool

import (
	"bytes"
	"cmp"
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"os"
	"path/filepath"

	"github.com/brood/brood/session/tool/search"
)

const (
	defaultGrepLimit = 250
	maxPatternBytes  = 10_000
	maxContextLines  = 1000
)

func grepTool() *Tool {
	return &Tool{
		Name: "Grep",
		Description: "Searches file contents by regular expression (RE2: no look-around or back-references; escape literal brackets). " +
			"Skips binary files and what git ignores, unless path names it.",
		Schema: json.RawMessage(`{"type":"object","properties":{"pattern":{"type":"string"},` +
			`"path":{"type":"string","description":"File or folder; default the working directory"},` +
			`"glob":{"type":"string","description":"Only these files, as *.{ts,tsx}; a leading ! excludes"},` +
			`"type":{"type":"string","description":"Only this language, as go, py or js"},` +
			`"output_mode":{"type":"string","enum":["files_with_matches","content","count"],"description":"Default files_with_matches; content gives path:line:text"},` +
			`"-i":{"type":"boolean","description":"Ignore case"},"-n":{"type":"boolean","description":"Line numbers; default true"},` +
			`"-o":{"type":"boolean","description":"Only the matched text"},` +
			`"-A":{"type":"integer","description":"Lines after"},"-B":{"type":"integer","description":"Lines before"},"-C":{"type":"integer","description":"Lines around"},` +
			`"multiline":{"type":"boolean","description":"Matches may span lines, and . matches newline"},` +
			`"head_limit":{"type":"integer","description":"Most lines of output; default 250"},` +
			`"offset":{"type":"integer","description":"Lines of output to skip"}},"required":["pattern"]}`),
		Concurrent: true,
		prepare:    prepareGrep,
	}
}

type grepInput struct {
	Pattern     string `json:"pattern"`
	Path        string `json:"path"`
	Glob        string `json:"glob"`
	Type        string `json:"type"`
	Mode        string `json:"output_mode"`
	IgnoreCase  bool   `json:"-i"`
	Numbers     bool   `json:"-n"`
	OnlyMatches bool   `json:"-o"`
	After       int    `json:"-A"`
	Before      int    `json:"-B"`
	Around      int    `json:"-C"`
	Context     int    `json:"context"`
	Multiline   bool   `json:"multiline"`
	Limit       int    `json:"head_limit"`
	Offset      int    `json:"offset"`
}

// A grep is one call of Grep.
type grep struct {
	grepInput
	*scope
	pattern *search.Pattern
	filter  fileFilter
}

func prepareGrep(w *Workspace, input json.RawMessage) (*Call, error) {
	g := &grep{grepInput: grepInput{Numbers: true, Limit: defaultGrepLimit}}
	if err := Decode(input, &g.grepInput, "pattern"); err != nil {
		return nil, err
	}
	err := checkCounts(map[string]int{"-A": g.After, "-B": g.Before, "-C": g.Around, "context": g.Context, "head_limit": g.Limit, "offset": g.Offset})
	if err != nil {
		return nil, err
	}
	g.After, g.Before = cmp.Or(g.After, g.Around, g.Context), cmp.Or(g.Before, g.Around, g.Context)
	switch {
	case g.Mode != "" && g.Mode != "files_with_matches" && g.Mode != "content" && g.Mode != "count":
		return nil, errors.New(`"output_mode" must be files_with_matches, content or count`)
	case max(g.After, g.Before) > maxContextLines:
		return nil, fmt.Errorf(`"-A", "-B" and "-C" can be at most %d; use Read for more`, maxContextLines)
	case len(g.Pattern) > maxPatternBytes:
		return nil, fmt.Errorf(`"pattern" is longer than %d bytes`, maxPatternBytes)
	}
	if g.pattern, err = search.Compile(g.Pattern, g.IgnoreCase, g.Multiline); err != nil {
		return nil, fmt.Errorf(`"pattern" is not a usable RE2 expression: %w`, err)
	}
	if g.scope, err = newScope(w, g.Path, ""); err != nil {
		return nil, err
	}
	if g.filter, err = newFileFilter(g.Glob, g.Type, g.shown("")); err != nil {
		return nil, err
	}
	return g.call(g.run), nil
}

// run first finds the files that match, in parallel, and then reads in order as
// many of them as fill the page. So the output is the same every time, and a
// pattern that matches everywhere costs no memory for lines that are not shown.
func (g *grep) run(ctx context.Context) Result {
	info, err := os.Stat(g.root.real)
	if err == nil && info.IsDir() {
		g.walk(ctx, 0, func() func(search.File) { return g.visitor(ctx) })
	} else if err := g.searchRoot(ctx); err != nil {
		return g.root.failed("search", err)
	}
	p := &page{offset: g.Offset, limit: g.Limit}
	return g.result(g.show(ctx, p), func() Fields { return g.fields(p) })
}

func (g *grep) show(ctx context.Context, p *page) string {
	switch {
	case len(g.found) == 0 && (g.Mode == "content" || g.Mode == "count"):
		return "No matches found"
	case len(g.found) == 0:
		return "No files found"
	case g.Mode == "content":
		g.showLines(ctx, p)
		return p.String()
	case g.Mode == "count":
		for _, h := range g.found {
			p.add(func() string { return fmt.Sprintf("%s:%d", g.shown(h.rel), h.count) })
		}
		return fmt.Sprintf("%s\n\nFound %s in %s.", p, plural(g.total(), "matching line"), plural(len(g.found), "file"))
	}
	for _, h := range g.found {
		p.add(func() string { return g.shown(h.rel) })
	}
	return fmt.Sprintf("Found %s\n%s", plural(len(g.found), "file"), p)
}

func (g *grep) total() (lines int) {
	for _, h := range g.found {
		lines += h.count
	}
	return lines
}

// searchRoot searches a path that names one file, whatever filters and ignore rules say.
func (g *grep) searchRoot(ctx context.Context) error {
	f, _, err := g.root.open()
	if err != nil {
		return err
	}
	_ = f.Close()
	return g.count(ctx, new(scanner), g.pattern.Matcher(), search.File{Path: g.root.real})
}

func (g *grep) visitor(ctx context.Context) func(search.File) {
	s, matcher := new(scanner), g.pattern.Matcher()
	return func(f search.File) {
		if f.Link || !g.filter.admits(f.Rel) || isEnvironment(f.Path) {
			return
		}
		if err := g.count(ctx, s, matcher, f); err != nil && !errors.Is(err, errBinary) {
			g.fail(f.Rel, err)
		}
	}
}

// count records a file that matches. It reads past the first match only if the number is wanted.
func (g *grep) count(ctx context.Context, s *scanner, matcher *search.Matcher, f search.File) error {
	lines := 0
	err := s.scan(ctx, f.Path, g.Multiline, func(text []byte) bool {
		if g.Mode == "count" {
			for start, end := range matcher.Lines(text) {
				lines += 1 + bytes.Count(text[start:end-1], newline)
			}
		} else if matcher.Matches(text) {
			lines = 1
		}
		return g.Mode == "count" || lines == 0
	})
	if lines > 0 {
		g.add(f.Rel, lines)
	}
	return err
}

func (g *grep) showLines(ctx context.Context, p *page) {
	s, matcher := new(scanner), g.pattern.Matcher()
	for _, h := range g.found {
		out := excerpt{grep: g, page: p, name: g.shown(h.rel)}
		err := s.scan(ctx, filepath.Join(g.root.real, h.rel), g.Multiline, func(text []byte) bool {
			from := 0
			for start, end := range matcher.Lines(text) {
				out.pass(text[from:start])
				if out.match(text[start:end]); p.full {
					return false
				}
				from = end
			}
			out.pass(text[from:])
			return !p.full
		})
		if err != nil {
			g.fail(h.rel, err)
		}
		if p.full || ctx.Err() != nil {
			return
		}
	}
}
