package catalog

import (
	"cmp"
	"encoding/json"
	"errors"
	"iter"
	"sort"
	"strings"

	"github.com/tidwall/gjson"
	"github.com/tidwall/pretty"
)

// A document is a JSON object that knows the line of each value.
type document struct {
	root   gjson.Result
	origin Origin
	// embedded says that the JSON was not the text of a file, so all of it is at origin.
	embedded bool
	breaks   []int
}

// parseDocument accepts comments, trailing commas and an empty file.
func parseDocument(text string, origin Origin) (*document, error) {
	if !json.Valid([]byte(text)) {
		text = string(pretty.Spec([]byte(text))) // Offsets are kept.
		if strings.TrimSpace(text) == "" {
			text = "{}"
		}
		if syntax, ok := errors.AsType[*json.SyntaxError](json.Unmarshal([]byte(text), new(json.RawMessage))); ok {
			return nil, errorAt(1+strings.Count(text[:max(syntax.Offset-1, 0)], "\n"), "invalid JSON: %v", syntax)
		}
	}
	d := &document{root: gjson.Parse(text), origin: origin}
	if !d.root.IsObject() {
		return nil, errors.New("expected a JSON object")
	}
	for i := range len(text) {
		if text[i] == '\n' {
			d.breaks = append(d.breaks, i)
		}
	}
	return d, nil
}

func embed(raw []byte, origin Origin) *document {
	return &document{root: gjson.ParseBytes(raw), origin: origin, embedded: true}
}

func (d *document) at(v gjson.Result) Origin {
	o := d.origin
	if !d.embedded {
		o.Line = 1 + sort.SearchInts(d.breaks, v.Index)
	}
	return o
}

// document reads a JSON file. It returns nil and no error if there is none.
func (l *loader) document(scope Scope, path string, limit int64) (*document, error) {
	if !l.seen.exists(path) {
		return nil, nil
	}
	r := l.seen.fetch(path, limit)
	l.seen.keep(r)
	if err := cmp.Or(r.err, r.garbled); err != nil { // A rule with a garbled path would match nothing.
		return nil, err
	}
	return parseDocument(r.text, Origin{Scope: scope, Path: path})
}

// optionalDocument reads a JSON file that can hold no deny rule. It is empty if it is absent or unreadable.
func (l *loader) optionalDocument(scope Scope, path string, limit int64) *document {
	d, err := l.document(scope, path, limit)
	if err != nil {
		l.skip(path, err)
	}
	if d == nil {
		return embed(nil, Origin{Scope: scope, Path: path})
	}
	return d
}

// members yields an object's members in order, repeated keys included. Anything else has none.
func members(v gjson.Result) iter.Seq2[string, gjson.Result] {
	return func(yield func(string, gjson.Result) bool) {
		if v.IsObject() {
			v.ForEach(func(key, value gjson.Result) bool { return yield(key.Str, value) })
		}
	}
}

// elements lists an array's elements. A lone value is a list of one, and null is empty.
func elements(v gjson.Result) []gjson.Result {
	if !v.IsArray() {
		return v.Array()
	}
	var list []gjson.Result
	v.ForEach(func(_, value gjson.Result) bool { // Unlike Array, this keeps each element's offset.
		list = append(list, value)
		return true
	})
	return list
}

func stringList(v gjson.Result) []string {
	var list []string
	for _, element := range elements(v) {
		list = append(list, element.String())
	}
	return list
}

func stringMap(v gjson.Result) map[string]string {
	m := map[string]string{}
	for key, value := range members(v) {
		m[key] = value.String()
	}
	return m
}

// foldKey makes maxTurns, max_turns and Max-Turns one key.
func foldKey(key string) string {
	return strings.Map(func(r rune) rune {
		if r == '-' || r == '_' {
			return -1
		}
		return r
	}, strings.ToLower(strings.TrimSpace(key)))
}

// oneOf returns the choice that value spells, in any letter case, or "".
func oneOf(value string, choices ...string) string {
	for _, choice := range choices {
		if foldKey(value) == foldKey(choice) {
			return choice
		}
	}
	return ""
}

// mergedObject decodes an object as a layer reads it: where a key repeats, objects and lists combine.
func mergedObject(v gjson.Result) map[string]any {
	object := map[string]any{}
	mergeInto(object, v)
	return object
}

func mergeInto(object map[string]any, v gjson.Result) {
	for key, value := range members(v) {
		switch {
		case value.IsObject():
			mergeInto(section(object, key), value)
		case value.IsArray():
			earlier, _ := object[key].([]any)
			list, _ := value.Value().([]any)
			object[key] = append(append([]any{}, earlier...), list...)
		default:
			object[key] = value.Value()
		}
	}
}
