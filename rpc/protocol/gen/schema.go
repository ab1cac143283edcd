package main

import (
	"encoding/json"
	"reflect"

	"github.com/brood/brood/rpc/protocol"
)

type object = map[string]any

func (m *model) schema() (string, error) {
	defs := object{}
	for _, t := range m.types {
		defs[nameOf(t)] = m.definition(t)
	}
	text, err := json.MarshalIndent(object{
		"$schema":     "https://json-schema.org/draft/2020-12/schema",
		"title":       "Brood's additions to the Agent Client Protocol, version 1",
		"description": "Generated from rpc/protocol. x-acp names a definition of ACP's own schema.",
		"$defs":       defs,
		"x-toAgent":   methodSchemas(protocol.ToAgent()),
		"x-toClient":  methodSchemas(protocol.ToClient()),
	}, "", "  ")
	return string(text) + "\n", err
}

func (m *model) definition(t reflect.Type) object {
	if values := m.enums[t.String()]; values != nil {
		return object{"description": m.docs[t.String()], "enum": values}
	}
	properties, required := object{}, []string{}
	for _, f := range m.fields(t) {
		property := schemaOf(f.typ)
		if f.nullable {
			property = object{"anyOf": []object{property, {"type": "null"}}}
		}
		if f.doc != "" {
			property["description"] = f.doc
		}
		properties[f.name] = property
		if !f.optional {
			required = append(required, f.name)
		}
	}
	return object{"description": m.docs[t.String()], "type": "object", "properties": properties, "required": required}
}

func methodSchemas(methods []protocol.Method) object {
	all := object{}
	for _, m := range methods {
		one := object{"description": m.Doc, "params": schemaOf(typeOf(m.Params))}
		if m.Result != nil {
			one["result"] = schemaOf(typeOf(m.Result))
		}
		all[m.Name] = one
	}
	return all
}

func schemaOf(t reflect.Type) object {
	switch s := scalar(t); {
	case s == "any":
		return object{}
	case s != "":
		return object{"type": s}
	case isACP(t):
		return object{"type": "object", "x-acp": nameOf(t)}
	case isOurs(t):
		return object{"$ref": "#/$defs/" + nameOf(t)}
	case t.Kind() == reflect.Slice:
		return object{"type": "array", "items": schemaOf(t.Elem())}
	}
	return schemaOf(t.Elem())
}
