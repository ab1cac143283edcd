package cache

import (
	"math/rand/v2"
	"reflect"
	"slices"
	"testing"
	"time"
)

var claude = Policy{Markers: 4, Minimum: 1024, Lifetime: 5 * time.Minute}

// shape makes a request from its parts' lengths in tokens. Parts of one length hold the same bytes.
func shape(tokens ...int) *Shape {
	s := &Shape{Model: "host/model", Key: "conversation"}
	for _, n := range tokens {
		s.Parts = append(s.Parts, Part{Size: n * BytesPerToken, Digest: uint32(n)})
	}
	return s
}

func (s *Shape) extending(previous, common int) *Shape {
	s.Previous, s.Common = previous, common
	return s
}

func TestC4_EachProviderGetsItsOwnMarkersKeyAndHeader(t *testing.T) {
	step := shape(2000, 500, 300, 10, 20, 30).extending(3, 0)
	for name, c := range map[string]struct {
		policy Policy
		shape  *Shape
		want   Plan
	}{
		"a first request": {claude, shape(2000, 500, 300, 10), Plan{Marks: []int{SharedTools, System, 3}}},
		"a later one":     {claude, step, Plan{Marks: []int{SharedTools, System, 3, 5}}},
		"a fork's first":  {claude, shape(2000, 500, 300, 10, 20, 30, 40).extending(3, 5), Plan{Marks: []int{System, 3, 5, 6}}},
		"no tools":        {claude, shape(0, 0, 2000, 10), Plan{Marks: []int{System, 3}}},
		"a short prefix":  {claude, shape(100, 0, 100, 2000), Plan{Marks: []int{3}}},
		"too short":       {claude, shape(100, 0, 100, 100), Plan{}},
		"only the system": {Policy{Markers: 1, SystemOnly: true}, step, Plan{Marks: []int{System}}},
		"a stable prefix": {Policy{Implicit: true}, step, Plan{}},
		"a key":           {Policy{Implicit: true, Key: true}, step, Plan{Key: "conversation"}},
		"and a header":    {Policy{Implicit: true, Key: true, Header: "session-id"}, step, Plan{Key: "conversation", Header: [2]string{"session-id", "conversation"}}},
	} {
		if got := Decide(c.policy, c.shape); !reflect.DeepEqual(got, c.want) {
			t.Errorf("%s: got %+v, want %+v", name, got, c.want)
		}
	}
}

func TestC4_F5_RandomSessionsKeepTheLimitsAndNeedNoLookBack(t *testing.T) {
	for seed := range uint64(500) {
		random := rand.New(rand.NewPCG(seed, 0))
		policy := Policy{Markers: 2 + random.IntN(3), Minimum: 512 << random.IntN(4)}
		s := shape(random.IntN(3)*700, random.IntN(2)*900, random.IntN(3)*400)
		for range 8 {
			before, last := Decide(policy, s), len(s.Parts)-1
			if last >= FirstEntry {
				s.Previous = last
			}
			for range 2 + random.IntN(50) {
				s.Parts = append(s.Parts, Part{Size: 1 + random.IntN(300)})
			}
			s.Common = random.IntN(2) * (len(s.Parts) - 2)

			plan := Decide(policy, s)
			switch {
			case len(plan.Marks) > policy.Markers || len(slices.Compact(slices.Clone(plan.Marks))) < len(plan.Marks):
				t.Fatalf("seed %d: marks %v, with a limit of %d", seed, plan.Marks, policy.Markers)
			case slices.ContainsFunc(plan.Marks, func(p int) bool { return s.Parts[p].Size == 0 || s.size(p) < 2*policy.Minimum }):
				t.Fatalf("seed %d: one of %v is on an empty part or a short prefix", seed, plan.Marks)
			case s.Tokens() >= policy.Minimum && !plan.Marked(len(s.Parts)-1):
				t.Fatalf("seed %d: the end is not marked", seed)
			case last >= FirstEntry && before.Marked(last) && !plan.Marked(last):
				t.Fatalf("seed %d: the end of the previous request is not marked again", seed)
			}
		}
	}
}
