package cache

import (
	"encoding/json"
	"testing"
	"time"
)

func TestC6_AMissNamesTheFirstBlockThatDiffered(t *testing.T) {
	then := time.Date(2027, 1, 1, 0, 0, 0, 0, time.UTC)
	var earlier []*Fingerprint
	stored, _ := json.Marshal([]*Fingerprint{
		shape(2000, 500, 300, 10).Fingerprint(then),
		shape(2000, 500, 300, 10, 20, 30).extending(3, 0).Fingerprint(then),
	})
	if err := json.Unmarshal(stored, &earlier); err != nil {
		t.Fatal(err)
	}
	policy := claude
	policy.Key = true
	// Each change comes earlier in the request than those before it, and so is the one named.
	s, now := shape(2000, 500, 300, 10, 20, 30, 40, 50).extending(5, 0), then
	for _, c := range []struct {
		change func()
		cause  Cause
		entry  int
	}{
		{func() { s.Parts[7].Digest++ }, Dropped, 0},
		{func() { now = then.Add(6 * time.Minute) }, Expired, 0},
		{func() { s.Parts[5].Digest++ }, HistoryChanged, 3},
		{func() { s.Parts[3].Digest++ }, HistoryChanged, 1},
		{func() { s.Key = "other" }, KeyChanged, 0},
		{func() { s.Effort = "low" }, EffortChanged, 0},
		{func() { s.Parts[System].Digest++ }, SystemChanged, 0},
		{func() { s.Parts[OtherTools].Digest++ }, ToolsChanged, 0},
		{func() { s.Model = "host/other" }, ModelChanged, 0},
	} {
		c.change()
		if got := Explain(policy, s, now, "host/model", earlier); got.Cause != c.cause || got.Entry != c.entry {
			t.Errorf("got %+v, want %s at entry %d", got, c.cause, c.entry)
		}
	}
}

func TestC6_OnlyWhatCouldHaveBeenReadIsLost(t *testing.T) {
	implicit := Policy{Implicit: true, Minimum: 1024}
	for name, c := range map[string]struct {
		policy                   Policy
		sent, cached, read, want int
	}{
		"a hit":                      {claude, 9000, 9000, 9000, 0},
		"only the system was read":   {claude, 9000, 9000, 3000, 6000},
		"nothing had been cached":    {claude, 900, 0, 0, 0},
		"rounded to a whole block":   {implicit, 9000, 0, 8192, 0},
		"an implicit cache misses":   {implicit, 9000, 0, 0, 9000},
		"below the implicit minimum": {implicit, 1000, 0, 0, 0},
	} {
		if got := Lost(c.policy, c.sent, c.cached, c.read); got != c.want {
			t.Errorf("%s: lost %d, want %d", name, got, c.want)
		}
	}
}

func TestTheStoredDigestDoesNotChange(t *testing.T) {
	if got := Digest([]byte("1234"), []byte("56789")); got != 0xcbf43926 {
		t.Errorf("got %x, which is not CRC-32's check value", got)
	}
}
