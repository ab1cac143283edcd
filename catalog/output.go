package catalog

import (
	"encoding/json"
	"errors"
	"fmt"
	"strings"

	"github.com/google/jsonschema-go/jsonschema"
)

// compileSchema reads an outputSchema. It fetches no remote reference.
func compileSchema(raw json.RawMessage) (*jsonschema.Resolved, error) {
	var schema jsonschema.Schema
	if err := json.Unmarshal(raw, &schema); err != nil {
		return nil, err
	}
	// Only validating shows whether the draft is known, and a schema of nothing else accepts any value.
	if draft, err := (&jsonschema.Schema{Schema: schema.Schema}).Resolve(nil); err == nil {
		if err := draft.Validate(true); err != nil {
			return nil, err
		}
	}
	return schema.Resolve(nil)
}

// CheckOutput validates a last reply against an agent's OutputSchema (R9) and returns its value. The JSON may
// stand in a code fence. The error is written for the model.
func CheckOutput(outputSchema json.RawMessage, reply string) (string, error) {
	schema, err := compileSchema(outputSchema)
	if err != nil {
		return "", err
	}
	text := strings.TrimSpace(reply)
	if _, fenced, ok := strings.Cut(text, "```"); ok && !json.Valid([]byte(text)) {
		_, fenced, _ = strings.Cut(fenced, "\n")
		text = strings.TrimSpace(fenced[:max(strings.LastIndex(fenced, "```"), 0)])
	}
	var value any
	if err := json.Unmarshal([]byte(text), &value); err != nil {
		return "", fmt.Errorf("the reply is not one JSON value: %w", err)
	}
	if err := schema.Validate(value); err != nil {
		return "", errors.New("the reply does not match the schema: " + clip(err.Error(), 2000))
	}
	return text, nil
}
