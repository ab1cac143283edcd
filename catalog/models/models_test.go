package models

import (
	"fmt"
	"slices"
	"strings"
	"testing"
)

func TestV4_AnIdMeansTheSameModelAtEveryHost(t *testing.T) {
	for _, vendor := range []string{Anthropic, OpenAI, Google, DeepSeek} {
		for _, row := range Table(vendor) {
			spellings := []string{row.ID, vendor + "/" + row.ID, strings.ToUpper(row.ID)}
			switch vendor {
			case OpenAI:
				spellings = append(spellings, row.ID+"-2026-04-23")
			case Anthropic:
				spellings = append(spellings, row.ID+"-20251101", row.ID+"@20251101", row.ID+"-latest", "us.anthropic."+row.ID+"-20251101-v1:0",
					"anthropic/"+strings.NewReplacer("4-", "4.", "5-", "5.").Replace(row.ID))
			}
			for _, id := range spellings {
				if m, known := Describe(id); !known || m.ID != id || m.Price != row.Price || m.Family != row.Family || Vendor(id) != vendor {
					t.Errorf("%s is described as %+v", id, m)
				}
			}
			if p := row.Price; row.MaxOutput >= row.Window || p != nil && (p.CacheRead >= p.Input || p.Input >= p.Output) {
				t.Errorf("%s has figures that cannot be right: %+v, %+v", row.ID, row, p)
			}
		}
	}
}

func TestV4_AModelThatTheTableLacksGetsItsEldersLimitsAndNoPrice(t *testing.T) {
	for id, window := range map[string]int{"claude-opus-9-1": 1_000_000, "gpt-7": 922_000, "claude-3-opus": 0, "qwen3:8b": 0, "": 0, "claude-": 0} {
		if m, known := Describe(id); known || m.Window != window || m.Price != nil {
			t.Errorf("%q is described as %+v", id, m)
		}
	}
}

func TestM2_TheNewestIsTheHighestActiveVersionOfItsFamily(t *testing.T) {
	var offered []Model
	for _, id := range []string{"gpt-9", "claude-3-7-sonnet-20250219", "claude-sonnet-4-20250514", "claude-sonnet-4-10", "claude-sonnet-4-9", "claude-sonnet-5-fast", "claude-opus-6", "claude-sonnet-6"} {
		offered = append(offered, Model{ID: id, Family: Family(id), Deprecated: id == "claude-sonnet-6"})
	}
	for family, want := range map[string]string{"sonnet": "claude-sonnet-4-10", "opus": "claude-opus-6", "haiku": "", "": ""} {
		if got, ok := Newest(offered, family); got.ID != want || ok != (want != "") {
			t.Errorf("%q means %q, want %q", family, got.ID, want)
		}
	}
}

func TestM3_AnEffortIsLoweredToOneThatTheModelTakes(t *testing.T) {
	m := Model{Efforts: []string{"low", "high", "xhigh"}}
	for wanted, want := range map[string]string{"": "", "none": "low", "medium": "low", "high": "high", "max": "xhigh"} {
		if got := m.Effort(wanted); got != want {
			t.Errorf("%q becomes %q, want %q", wanted, got, want)
		}
	}
}

func TestC4_EachModelHasItsVendorsCacheMinimum(t *testing.T) {
	for minimum, ids := range map[int][]string{
		512:  {"claude-fable-5", "claude-opus-5", "claude-sonnet-5-5"},
		1024: {"claude-opus-4-8", "claude-sonnet-4-5", "claude-sonnet-5", "gpt-5.6-sol"},
		2048: {"claude-opus-4-7", "gemini-2.5-pro"},
		4096: {"claude-opus-4-5", "claude-opus-4-6", "claude-haiku-4-5", "gemini-3.8-flash"},
	} {
		for _, id := range ids {
			if got := CacheMinimum(id); got != minimum {
				t.Errorf("%s: got %d, want %d", id, got, minimum)
			}
		}
	}
}

func TestC6_ALongRequestHasItsOwnRatesAndAnUnstatedCacheRateIsTheInputs(t *testing.T) {
	p := Price{Input: 1, CacheRead: 0.1, Above: 100, Long: &Price{Input: 5}}
	if short, long := p.For(100), p.For(101); short.CacheRead != 0.1 || short.CacheWrite != 1 || long.CacheRead != 5 {
		t.Errorf("the rates are %+v and %+v", short, long)
	}
	astra, _ := Describe("gpt-6-astra")
	if got := astra.Price.For(272_001); got != (Price{Input: 20, Output: 75, CacheRead: 2, CacheWrite: 25}) {
		t.Errorf("a long request to %s costs %+v", astra.ID, got)
	}
}

func TestV4_AnOverrideChangesOnlyWhatItNames(t *testing.T) {
	o, err := ParseOverrides([]byte(`{"m": {"contextWindow": 1, "maxOutput": 2, "efforts": ["high", "low"]}, "here/m": {"contextWindow": 3}}`))
	if err != nil {
		t.Fatal(err)
	}
	for provider, window := range map[string]int{"here": 3, "there": 1} {
		m := o.Apply(Model{Provider: provider, ID: "m", Name: "Mine", Window: 9})
		if m.Ref() != provider+"/m" || m.Name != "Mine" || m.Window != window || m.MaxOutput != 2 || !slices.Equal(m.Efforts, []string{"low", "high"}) {
			t.Errorf("at %s it is %+v", provider, m)
		}
	}
}

func TestV4_ABadOverrideIsRefusedWithItsCause(t *testing.T) {
	for section, cause := range map[string]string{
		`["opus"]`:                                     "must be an object",
		`{"m": 3}`:                                     `models["m"]`,
		`{"m": {"window": 1}}`:                         `unknown field "window"`,
		`{"m": {"contextWindow": -1}}`:                 "negative",
		`{"m": {"efforts": ["lots"]}}`:                 `"lots"`,
		`{"m": {"price": {"input": 1}}}`:               "needs input and output",
		`{"m": {"price": {"input": 1, "output": -1}}}`: "negative",
		`{"m": {"price": {"input": 1, "output": 1, "long": {"input": 2, "output": 2}}}}`: "above and long",
	} {
		if _, err := ParseOverrides([]byte(section)); !strings.Contains(fmt.Sprint(err), cause) {
			t.Errorf("%s: got %v, want %q", section, err, cause)
		}
	}
}
