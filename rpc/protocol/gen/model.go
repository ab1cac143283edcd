package main

import (
	"encoding/json"
	"go/ast"
	"go/parser"
	"go/token"
	"go/types"
	"path/filepath"
	"reflect"
	"slices"
	"strconv"
	"strings"
	"time"

	"github.com/brood/brood/rpc/protocol"
)

// A model is the protocol's types: their shapes from reflection, and from the
// source what reflection cannot see.
type model struct {
	types []reflect.Type      // by name
	docs  map[string]string   // "package.Type" or "package.Type.Field"
	enums map[string][]string // a string type's constants
}

type field struct {
	name, doc          string
	optional, nullable bool
	typ                reflect.Type
}

func load(root string) (*model, error) {
	m := &model{docs: map[string]string{}, enums: map[string][]string{}}
	for _, dir := range []string{"rpc/protocol", "worktree"} {
		paths, err := filepath.Glob(filepath.Join(root, dir, "*.go"))
		if err != nil {
			return nil, err
		}
		for _, path := range paths {
			file, err := parser.ParseFile(token.NewFileSet(), path, nil, parser.ParseComments)
			if err != nil {
				return nil, err
			}
			for _, decl := range file.Decls {
				if decl, ok := decl.(*ast.GenDecl); ok {
					m.read(file.Name.Name+".", decl)
				}
			}
		}
	}
	roots := protocol.Others()
	for _, method := range slices.Concat(protocol.ToAgent(), protocol.ToClient()) {
		roots = append(roots, method.Params, method.Result)
	}
	for _, v := range roots {
		if v != nil {
			m.collect(typeOf(v))
		}
	}
	slices.SortFunc(m.types, func(a, b reflect.Type) int { return strings.Compare(nameOf(a), nameOf(b)) })
	return m, nil
}

func (m *model) read(pkg string, decl *ast.GenDecl) {
	line := func(doc *ast.CommentGroup) string { return strings.Join(strings.Fields(doc.Text()), " ") }
	for _, spec := range decl.Specs {
		switch spec := spec.(type) {
		case *ast.TypeSpec:
			m.docs[pkg+spec.Name.Name] = line(decl.Doc)
			if s, ok := spec.Type.(*ast.StructType); ok {
				for _, f := range s.Fields.List {
					if len(f.Names) > 0 {
						m.docs[pkg+spec.Name.Name+"."+f.Names[0].Name] = line(f.Doc)
					}
				}
			}
		case *ast.ValueSpec:
			if name, ok := spec.Type.(*ast.Ident); ok && decl.Tok == token.CONST {
				if value, err := strconv.Unquote(types.ExprString(spec.Values[0])); err == nil {
					m.enums[pkg+name.Name] = append(m.enums[pkg+name.Name], value)
				}
			}
		}
	}
}

func (m *model) collect(t reflect.Type) {
	switch {
	case t.Kind() == reflect.Pointer, t.Kind() == reflect.Slice:
		m.collect(t.Elem())
	case isOurs(t) && !slices.Contains(m.types, t):
		m.types = append(m.types, t)
		for _, f := range m.fields(t) {
			m.collect(f.typ)
		}
	}
}

func (m *model) fields(t reflect.Type) []field {
	if t.Kind() != reflect.Struct {
		return nil
	}
	var fields []field
	for f := range t.Fields() {
		if f.Anonymous {
			fields = append(fields, m.fields(f.Type)...)
			continue
		}
		if !f.IsExported() {
			continue
		}
		name, options, _ := strings.Cut(f.Tag.Get("json"), ",")
		optional := options != ""
		fields = append(fields, field{name, m.docs[t.String()+"."+f.Name], optional, !optional && f.Type.Kind() == reflect.Pointer, f.Type})
	}
	return fields
}

// scalar returns the JSON type of a value that has no parts, "any" for raw JSON, and otherwise "".
func scalar(t reflect.Type) string {
	switch t {
	case reflect.TypeFor[json.RawMessage]():
		return "any"
	case reflect.TypeFor[time.Time](), reflect.TypeFor[[]byte](), reflect.TypeFor[string]():
		return "string"
	case reflect.TypeFor[int](), reflect.TypeFor[int64](), reflect.TypeFor[uint64]():
		return "integer"
	case reflect.TypeFor[float64]():
		return "number"
	case reflect.TypeFor[bool]():
		return "boolean"
	}
	return ""
}

func typeOf(v any) reflect.Type  { return reflect.TypeOf(v) }
func isACP(t reflect.Type) bool  { return strings.HasSuffix(t.PkgPath(), "acp-go-sdk") }
func isOurs(t reflect.Type) bool { return strings.Contains(t.PkgPath(), "/brood/") }

// nameOf gives the types of package worktree the prefix that they have in Go.
func nameOf(t reflect.Type) string {
	if strings.HasSuffix(t.PkgPath(), "/worktree") && t.Name() != "Worktree" {
		return "Worktree" + t.Name()
	}
	return t.Name()
}
