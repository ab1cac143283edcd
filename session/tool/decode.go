package tool

import (
	"encoding/json"
	"errors"
	"fmt"
	"maps"
	"math"
	"reflect"
	"slices"
	"strconv"
	"strings"

	"github.com/brood/brood/catalog/cut"
)

// Decode fills the struct that into points to from a call's input, by its json
// tags. Errors name the field and are written for the model.
//
// A required field must be present and not null. A field that the struct lacks
// is refused, since ignoring a misspelt option would give a wrong result; declare
// one as json.RawMessage to accept and drop it. Names match in exact case only,
// so hooks and rules see the input as the tool does. Models often quote numbers,
// booleans and lists, or write 5.0 for 5; those are taken as meant.
func Decode(input json.RawMessage, into any, required ...string) error {
	var given map[string]json.RawMessage
	if err := json.Unmarshal(input, &given); err != nil {
		return errors.New("the input must be a JSON object")
	}
	var problems, known []string
	for _, name := range required {
		if raw, ok := given[name]; !ok || string(raw) == "null" {
			problems = append(problems, fmt.Sprintf("%q is required", name))
		}
	}
	target := reflect.ValueOf(into).Elem()
	for _, field := range reflect.VisibleFields(target.Type()) {
		name, _, _ := strings.Cut(field.Tag.Get("json"), ",")
		if name == "" || name == "-" {
			continue
		}
		known = append(known, name)
		if raw, ok := given[name]; ok {
			delete(given, name)
			if err := decodeField(name, raw, target.FieldByIndex(field.Index).Addr().Interface()); err != nil {
				problems = append(problems, err.Error())
			}
		}
	}
	if len(given) > 0 {
		unknown := slices.Sorted(maps.Keys(given))[0]
		problems = append(problems, fmt.Sprintf("there is no field %q (the fields are %s)", cut.Short(unknown, 80), strings.Join(known, ", ")))
	}
	if problems != nil {
		return errors.New(strings.Join(problems, "; "))
	}
	return nil
}

func decodeField(name string, raw json.RawMessage, into any) error {
	err := json.Unmarshal(raw, into)
	var mismatch *json.UnmarshalTypeError
	if !errors.As(err, &mismatch) {
		return err
	}
	if mismatch.Field != "" {
		name += "." + mismatch.Field
	} else if json.Unmarshal(loosened(raw), into) == nil {
		return nil
	}
	return fmt.Errorf("%q must be %s, not %s", name, typeName(mismatch.Type), cut.Short(mismatch.Value, 40))
}

// loosened unquotes a string and drops a whole number's fraction.
func loosened(raw json.RawMessage) []byte {
	text := string(raw)
	_ = json.Unmarshal(raw, &text) // leaves anything but a string as it is
	if n, err := strconv.ParseFloat(text, 64); err == nil && n == math.Trunc(n) {
		return strconv.AppendFloat(nil, n, 'f', 0, 64)
	}
	return []byte(text)
}

func typeName(t reflect.Type) string {
	switch t.Kind() {
	case reflect.String:
		return "a string"
	case reflect.Bool:
		return "true or false"
	case reflect.Slice, reflect.Array:
		return "an array"
	case reflect.Map, reflect.Struct:
		return "an object"
	case reflect.Float32, reflect.Float64:
		return "a number"
	default:
		return "a whole number"
	}
}

// checkCounts refuses numbers that are negative, or large enough to overflow sums.
func checkCounts(counts map[string]int) error {
	for _, name := range slices.Sorted(maps.Keys(counts)) {
		if n := counts[name]; n < 0 || n > 1<<50 {
			return fmt.Errorf("%q must be between 0 and 2^50, not %d", name, n)
		}
	}
	return nil
}
