package cache

import (
	"context"
	"slices"
	"sync"
	"testing"
	"testing/synctest"
	"time"
)

// A race sends requests through one gate at the same instant of a simulated clock.
type race struct {
	policy Policy
	// shape describes the i-th request.
	shape    func(i int) *Shape
	previous *Fingerprint
	// A response begins, or fails, this long after its request.
	firstByte time.Duration
	fails     bool
}

// run returns how long each of four requests was held, shortest first.
func (r race) run(ctx context.Context, g *Gate) []time.Duration {
	start, held := time.Now(), make([]time.Duration, 4)
	var all sync.WaitGroup
	for i := range held {
		all.Go(func() {
			s := r.shape(i)
			plan := Decide(r.policy, s)
			done := g.Enter(ctx, r.policy, s, &plan, r.previous)
			held[i] = time.Since(start)
			time.Sleep(r.firstByte)
			done(!r.fails)
		})
	}
	all.Wait()
	slices.Sort(held)
	return held
}

func wantHeld(t *testing.T, got []time.Duration, milliseconds ...time.Duration) {
	t.Helper()
	if !slices.EqualFunc(got, milliseconds, func(d, ms time.Duration) bool { return d == ms*time.Millisecond }) {
		t.Errorf("they were held for %v, want %d ms", got, milliseconds)
	}
}

func siblings(system int) func(int) *Shape {
	return func(i int) *Shape { return shape(1500, 100, system, 10+i) }
}

func TestC5_SiblingsWaitOnlyForALargePrefixThatIsNotCached(t *testing.T) {
	const firstByte = 300 * time.Millisecond
	implicit := Policy{Implicit: true, Minimum: 1024, Lifetime: time.Minute}
	forks := func(calls int) func(int) *Shape {
		return func(i int) *Shape { return shape(1500, 100, 5000, 90_000, calls, 20, 30+i).extending(3, 5) }
	}
	for name, c := range map[string]struct {
		race
		// forked says that the parent has just sent all before the call.
		forked bool
		want   []time.Duration
	}{
		"a large prefix":       {race: race{policy: claude, shape: siblings(5000), firstByte: firstByte}, want: []time.Duration{0, 300, 300, 300}},
		"cached unasked":       {race: race{policy: implicit, shape: siblings(5000), firstByte: firstByte}, want: []time.Duration{0, 300, 300, 300}},
		"a small prefix":       {race: race{policy: claude, shape: siblings(300), firstByte: firstByte}, want: []time.Duration{0, 0, 0, 0}},
		"no cache":             {race: race{shape: siblings(5000), firstByte: firstByte}, want: []time.Duration{0, 0, 0, 0}},
		"a slow first":         {race: race{policy: claude, shape: siblings(5000), firstByte: time.Minute}, want: []time.Duration{0, 2000, 2000, 2000}},
		"each in turn fails":   {race: race{policy: claude, shape: siblings(5000), firstByte: 900 * time.Millisecond, fails: true}, want: []time.Duration{0, 900, 1800, 2000}},
		"other agents":         {race: race{policy: claude, shape: func(i int) *Shape { return siblings(5000 + i)(i) }, firstByte: firstByte}, want: []time.Duration{0, 0, 0, 0}},
		"forks of short calls": {race{policy: claude, shape: forks(500), firstByte: firstByte}, true, []time.Duration{0, 0, 0, 0}},
		"forks of long calls":  {race{policy: claude, shape: forks(5000), firstByte: firstByte}, true, []time.Duration{0, 300, 300, 300}},
	} {
		t.Run(name, func(t *testing.T) {
			synctest.Test(t, func(t *testing.T) {
				if c.forked {
					c.previous = &Fingerprint{At: time.Now()}
				}
				wantHeld(t, c.run(t.Context(), new(Gate)), c.want...)
			})
		})
	}
}

func TestC5_APrefixIsWarmUntilItsLifetimeHasPassed(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		var g Gate
		r := race{policy: claude, shape: siblings(5000), firstByte: time.Second}
		r.run(t.Context(), &g)
		wantHeld(t, r.run(t.Context(), &g), 0, 0, 0, 0)
		time.Sleep(claude.Lifetime)
		wantHeld(t, r.run(t.Context(), &g), 0, 1000, 1000, 1000)
	})
}

func TestC5_AStoppedSiblingLeavesTheGateAtOnce(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		ctx, cancel := context.WithTimeout(t.Context(), 50*time.Millisecond)
		defer cancel()
		wantHeld(t, race{policy: claude, shape: siblings(5000), firstByte: time.Second}.run(ctx, new(Gate)), 0, 50, 50, 50)
	})
}

func TestAGateForgetsPrefixesThatHaveLapsed(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		var g Gate
		for i := range 1000 {
			race{policy: claude, shape: siblings(5000 + i), firstByte: time.Minute}.run(t.Context(), &g)
		}
		if len(g.prefixes) > 100 {
			t.Errorf("it holds %d prefixes", len(g.prefixes))
		}
	})
}
