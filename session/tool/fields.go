package tool

import (
	"bufio"
	"cmp"
	"io"
	"maps"
	"math"
	"strconv"
	"strings"

	"github.com/aymanbagabas/go-udiff"
)

// Fields are a result under the names that Claude Code gives PostToolUse hooks (H1).
type Fields map[string]any

// readFields describes what Read showed of a file, from line first.
func readFields(file target, first int, shown Result) Fields {
	if len(shown.Images) > 0 {
		return Fields{"type": "image", "file": Fields{"type": shown.Images[0].MediaType, "base64": shown.Images[0].Data}}
	}
	var lines []string
	for line := range strings.SplitSeq(shown.Text, "\n") {
		if text, numbered := strings.CutPrefix(line, strconv.Itoa(first+len(lines))+"\t"); numbered {
			lines = append(lines, text)
		}
	}
	fields := Fields{"filePath": file.path, "content": strings.Join(lines, "\n"), "startLine": first, "numLines": len(lines)}
	if f, info, err := file.open(); err == nil {
		defer f.Close()
		if info.Size() <= maxFileBytes {
			fields["totalLines"], _ = skipLines(bufio.NewReader(io.LimitReader(f, maxFileBytes)), math.MaxInt)
		}
	}
	return Fields{"type": "text", "file": fields}
}

// fields describes a Write or an Edit that has turned old into text.
func (c change) fields(old *original, text string) Fields {
	fields := Fields{"filePath": c.file.path, "success": true, "userModified": false, "originalFile": nil, "structuredPatch": hunks(old.text, text)}
	if old.info != nil {
		fields["originalFile"] = old.text
	}
	maps.Copy(fields, c.given)
	if c.verb == "write" {
		if fields["type"] = "update"; old.info == nil {
			fields["type"] = "create"
		}
	}
	return fields
}

func hunks(before, after string) []Fields {
	diff, _ := udiff.ToUnifiedDiff("", "", before, udiff.Lines(before, after), udiff.DefaultContextLines) // its own edits are consistent
	all := []Fields{}
	for _, h := range diff.Hunks {
		var lines []string
		count := map[udiff.OpKind]int{}
		for _, line := range h.Lines {
			count[line.Kind]++
			lines = append(lines, [...]string{udiff.Delete: "-", udiff.Insert: "+", udiff.Equal: " "}[line.Kind]+strings.TrimSuffix(line.Content, "\n"))
		}
		all = append(all, Fields{
			"oldStart": h.FromLine, "oldLines": count[udiff.Equal] + count[udiff.Delete],
			"newStart": h.ToLine, "newLines": count[udiff.Equal] + count[udiff.Insert], "lines": lines,
		})
	}
	return all
}

// fields describes a search whose page shows the files that were found, one a line.
func (s *scope) fields(p *page) Fields {
	names := []string{}
	for _, h := range s.found[p.passed:][:p.shown] {
		names = append(names, s.shown(h.rel))
	}
	return Fields{"filenames": names, "numFiles": len(names), "truncated": p.full}
}

func (g *grep) fields(p *page) Fields {
	mode := cmp.Or(g.Mode, "files_with_matches")
	fields := Fields{"filenames": []string{}, "numFiles": len(g.found), "content": strings.TrimSuffix(string(p.text), "\n")}
	switch mode {
	case "content":
		fields["numLines"] = p.shown
	case "count":
		fields["numMatches"] = g.total()
	default:
		fields = g.scope.fields(p)
	}
	fields["mode"] = mode
	return fields
}
