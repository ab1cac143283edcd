package scripted

import (
	"fmt"
	"slices"

	"github.com/tidwall/gjson"
)

type object = map[string]any

// members are a JSON object's, read in one pass, because each gjson.Get would scan a long history again.
type members []member

type member struct {
	name  string
	value gjson.Result
}

func membersOf(value gjson.Result) members {
	all := make(members, 0, 4)
	value.ForEach(func(key, value gjson.Result) bool {
		all = append(all, member{key.Str, value})
		return true
	})
	return all
}

func (m members) get(name string) gjson.Result {
	for i := range m {
		if m[i].name == name {
			return m[i].value
		}
	}
	return gjson.Result{}
}

func (m members) text(name string) string { return m.get(name).Str }

// has reports whether the member is there and not null.
func (m members) has(name string) bool { return m.get(name).Type != gjson.Null }

// only refuses any other member, and one that is there twice.
func (m members) only(names ...string) error {
	for i := range m {
		name := m[i].name
		if !slices.Contains(names, name) || slices.ContainsFunc(m[:i], func(other member) bool { return other.name == name }) {
			return fmt.Errorf("unknown or repeated parameter %q", name)
		}
	}
	return nil
}

// without refuses these members.
func (m members) without(names ...string) error {
	for _, name := range names {
		if m.has(name) {
			return fmt.Errorf("unsupported parameter %q", name)
		}
	}
	return nil
}

// each reads an array of objects, and says in an error which one it was.
func each(name string, array gjson.Result, read func(members) error) (err error) {
	if array.Type != gjson.Null && !array.IsArray() {
		return fmt.Errorf("%s must be an array", name)
	}
	if array.IsArray() {
		array.ForEach(func(index, value gjson.Result) bool {
			if err = read(membersOf(value)); err != nil {
				err = fmt.Errorf("%s.%d: %w", name, index.Int(), err)
			}
			return err == nil
		})
	}
	return err
}

// eachPart is each for content, where a string stands for one text part of this type.
func eachPart(name string, content gjson.Result, textType string, read func(members) error) error {
	if content.Type == gjson.String {
		return read(members{{"type", gjson.Result{Type: gjson.String, Raw: `"` + textType + `"`, Str: textType}}, {"text", content}})
	}
	return each(name, content, read)
}
