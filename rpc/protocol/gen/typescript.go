package main

import (
	"fmt"
	"reflect"
	"strings"

	"github.com/brood/brood/rpc/protocol"
)

func (m *model) typeScript() string {
	var b strings.Builder
	b.WriteString("// Generated from rpc/protocol by `go generate ./rpc/protocol`. Do not edit.\n\n")
	b.WriteString("import type * as acp from \"@agentclientprotocol/sdk\";\n\n")
	fmt.Fprintf(&b, "export const protocolVersion = %d;\n\n", protocol.Version)
	fmt.Fprintf(&b, "export const errorCodes = { cancelled: %d, busy: %d, notFound: %d, owned: %d, refused: %d } as const;\n",
		protocol.CodeCancelled, protocol.CodeBusy, protocol.CodeNotFound, protocol.CodeOwned, protocol.CodeRefused)
	writeMethods(&b, "Agent", protocol.ToAgent())
	writeMethods(&b, "Client", protocol.ToClient())
	for _, t := range m.types {
		b.WriteString("\n")
		m.writeType(&b, t)
	}
	return b.String()
}

func writeMethods(b *strings.Builder, side string, methods []protocol.Method) {
	var requests, notifications strings.Builder
	for _, m := range methods {
		if m.Result == nil {
			fmt.Fprintf(&notifications, "  /** %s */\n  %q: %s;\n", m.Doc, m.Name, tsType(typeOf(m.Params)))
			continue
		}
		fmt.Fprintf(&requests, "  /** %s */\n  %q: { params: %s; result: %s };\n",
			m.Doc, m.Name, tsType(typeOf(m.Params)), tsType(typeOf(m.Result)))
	}
	const format = "\n/** The %s that the %s handles. */\nexport interface %s%s {\n%s}\n"
	fmt.Fprintf(b, format, "requests", strings.ToLower(side), side, "Requests", &requests)
	fmt.Fprintf(b, format, "notifications", strings.ToLower(side), side, "Notifications", &notifications)
}

func (m *model) writeType(b *strings.Builder, t reflect.Type) {
	fmt.Fprintf(b, "/** %s */\n", m.docs[t.String()])
	if values := m.enums[t.String()]; values != nil {
		fmt.Fprintf(b, "export type %s = \"%s\";\n", nameOf(t), strings.Join(values, `" | "`))
		return
	}
	if t.NumField() == 0 {
		fmt.Fprintf(b, "export type %s = Record<string, never>;\n", nameOf(t))
		return
	}
	fmt.Fprintf(b, "export interface %s {\n", nameOf(t))
	for _, f := range m.fields(t) {
		if f.doc != "" {
			fmt.Fprintf(b, "  /** %s */\n", f.doc)
		}
		if f.optional {
			f.name += "?"
		}
		typ := tsType(f.typ)
		if f.nullable {
			typ += " | null"
		}
		fmt.Fprintf(b, "  %s: %s;\n", f.name, typ)
	}
	b.WriteString("}\n")
}

func tsType(t reflect.Type) string {
	switch s := scalar(t); {
	case s == "any":
		return "unknown"
	case s == "integer":
		return "number"
	case s != "":
		return s
	case isACP(t):
		return "acp." + nameOf(t)
	case isOurs(t):
		return nameOf(t)
	case t.Kind() == reflect.Slice:
		return tsType(t.Elem()) + "[]"
	}
	return tsType(t.Elem())
}
