package models

import (
	"bytes"
	"cmp"
	"encoding/json"
	"errors"
	"fmt"
	"maps"
	"slices"

	"github.com/tidwall/gjson"
)

// Overrides is the "models" section of the settings. Under a key that is
// "provider/id" or an id, an object corrects that model or adds it. Under any
// key, a string makes the key an alias.
type Overrides struct {
	Models  map[string]Model
	Aliases map[string]string
}

// ParseOverrides reads the section, which may be empty.
func ParseOverrides(section json.RawMessage) (Overrides, error) {
	o := Overrides{Models: map[string]Model{}, Aliases: map[string]string{}}
	var entries map[string]json.RawMessage
	if len(section) > 0 && json.Unmarshal(section, &entries) != nil {
		return o, fmt.Errorf(`the setting "models" must be an object, such as {"ollama/qwen3": {"contextWindow": 32768}}`)
	}
	for _, key := range slices.Sorted(maps.Keys(entries)) {
		raw := entries[key]
		var alias string
		if json.Unmarshal(raw, &alias) == nil {
			o.Aliases[key] = alias
			continue
		}
		var m Model
		decoder := json.NewDecoder(bytes.NewReader(raw))
		decoder.DisallowUnknownFields()
		err := decoder.Decode(&m)
		if err == nil {
			err = cmp.Or(m.check(), checkPrice(gjson.GetBytes(raw, "price")))
		}
		if err != nil {
			return o, fmt.Errorf("the setting models[%q]: %w (it takes a model's name, or an object of name, family, contextWindow, maxOutput, efforts and price)", key, err)
		}
		o.Models[key] = m
	}
	return o, nil
}

// checkPrice reads the JSON, since a rate that is left out would pass for zero.
func checkPrice(price gjson.Result) error {
	switch {
	case !price.IsObject():
		return nil
	case !price.Get("input").Exists() || !price.Get("output").Exists():
		return errors.New("a price needs input and output")
	case slices.ContainsFunc(price.Get("@values").Array(), func(v gjson.Result) bool { return v.Num < 0 }):
		return errors.New("a price is negative")
	case price.Get("long").Exists() != price.Get("above").Exists():
		return errors.New("a price takes above and long together")
	}
	return checkPrice(price.Get("long"))
}

func (m *Model) check() error {
	if m.Window < 0 || m.MaxOutput < 0 {
		return errors.New("a size is negative")
	}
	levels := Levels()
	for _, effort := range m.Efforts {
		if !slices.Contains(levels, effort) {
			return fmt.Errorf("effort %q is not one of %v", effort, levels)
		}
	}
	slices.SortFunc(m.Efforts, func(a, b string) int { return slices.Index(levels, a) - slices.Index(levels, b) })
	return nil
}

// Apply returns m as the person corrected it.
func (o Overrides) Apply(m Model) Model {
	for _, key := range []string{m.ID, m.Ref()} {
		if override, ok := o.Models[key]; ok {
			override.Provider, override.ID = m.Provider, m.ID
			m = override.Or(m)
		}
	}
	return m
}
