package main

import (
	"io/fs"
	"os"
	"path"
	"path/filepath"
	"regexp"
	"slices"
	"strings"
	"testing"
	"testing/fstest"
)

var statement = regexp.MustCompile(`\*\*([A-Z]\d{1,2})\*\*`)

// untestedRules returns the rules that docs/ states as **X1** and no test carries
// in its name, each with its page, and how many rules are stated in all.
func untestedRules(project fs.FS) (untested []string, stated int, err error) {
	var (
		goTest = regexp.MustCompile(`(?m)^func Test(\w+)\(`)
		tsTest = regexp.MustCompile("(?m)^\\s*(?:void |await )?(?:t\\.)?(?:test|it)\\(\\s*(\"[^\"]*\"|'[^']*'|`[^`]*`)")
		word   = regexp.MustCompile(`[A-Za-z0-9]+`)
		pages  = map[string]string{}
		tested = map[string]bool{}
	)
	err = fs.WalkDir(project, ".", func(name string, entry fs.DirEntry, err error) error {
		if err != nil {
			return err
		}
		if entry.IsDir() && name != "." && (entry.Name() == "node_modules" || entry.Name()[0] == '.') {
			return fs.SkipDir
		}
		var pattern *regexp.Regexp
		switch {
		case strings.HasPrefix(name, "docs/") && path.Ext(name) == ".md":
			pattern = statement
		case strings.HasSuffix(name, "_test.go"):
			pattern = goTest
		case slices.Contains([]string{".ts", ".tsx", ".mts"}, path.Ext(name)):
			pattern = tsTest
		default:
			return nil
		}
		text, err := fs.ReadFile(project, name)
		for _, match := range pattern.FindAllStringSubmatch(string(text), -1) {
			for _, id := range word.FindAllString(match[1], -1) {
				if pattern == statement {
					pages[id] = name
				} else {
					tested[id] = true
				}
			}
		}
		return err
	})
	for id, page := range pages {
		if !tested[id] {
			untested = append(untested, id+" in "+page)
		}
	}
	slices.Sort(untested)
	return untested, len(pages), err
}

func TestEveryDocumentedRuleHasATest(t *testing.T) {
	untested, stated, err := untestedRules(os.DirFS("../.."))
	if err != nil || stated == 0 {
		t.Fatalf("found %d rules in docs/: %v", stated, err)
	}
	for _, rule := range untested {
		t.Errorf("no test's name carries %s", rule)
	}
}

func TestOnlyATestsNameProvesARule(t *testing.T) {
	untested, _, err := untestedRules(fstest.MapFS{
		"docs/page.md":                  {Data: []byte("**Q1** **Q2** **Q3** **Q4** **Q5** **Q6** **Q10**, and see Q7")},
		"a/a_test.go":                   {Data: []byte("// Q1\nfunc TestQ2_Q10_Both(t *testing.T) {}\n// func TestQ4_Off(")},
		"extension/a.test.ts":           {Data: []byte("test(\"Q3: it's shown\", () => {})\ntest.skip('Q5', () => {})")},
		"extension/node_modules/x/x.ts": {Data: []byte("test('Q6', () => {})")},
	})
	if want := []string{"Q1 in docs/page.md", "Q4 in docs/page.md", "Q5 in docs/page.md", "Q6 in docs/page.md"}; err != nil || !slices.Equal(untested, want) {
		t.Errorf("got %q, %v", untested, err)
	}
}

func TestEveryRuleOfTheSpecificationIsDocumented(t *testing.T) {
	spec, _ := filepath.Glob("../../../shared/spec/*.md")
	if spec == nil {
		t.Skip("the specification is not beside the checkout")
	}
	manual, _ := filepath.Glob("../../docs/*.md")
	rules := func(pages []string) (ids []string) {
		for _, page := range pages {
			text, _ := os.ReadFile(page)
			ids = append(ids, statement.FindAllString(string(text), -1)...)
		}
		return ids
	}
	documented := rules(manual)
	if missing := slices.DeleteFunc(rules(spec), func(id string) bool { return slices.Contains(documented, id) }); len(missing) > 0 {
		t.Errorf("docs/ does not state %s", missing)
	}
}
