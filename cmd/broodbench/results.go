//go:build linux

package main

import (
	"bytes"
	"fmt"
	"html"
	"io"
	"maps"
	"slices"
	"strings"
)

// results holds every sample, by metric and then by subject.
type results map[string]map[*subject][]float64

// compared lists the metrics on which there are peers, with the most that Brood should take of the best one's figure.
var compared = []struct {
	metric string
	target float64
}{
	{firstRequest, 1. / 5}, {initialized, 1. / 10}, {idleMemory, 1. / 3}, {stepGap, 1. / 4}, {longStepGap, 1. / 8},
	{fanOut, 1. / 20}, {fanIn, 1. / 3}, {jobCPU, 1. / 5}, {jobMemory, 1. / 2}, {jobBilled, 0.85}, {worktreeGap, 1. / 20},
	{rootPrefix, 0}, {childPrefix, 0},
}

func (all results) add(s *subject, f figures) {
	for metric, value := range f {
		if all[metric] == nil {
			all[metric] = map[*subject][]float64{}
		}
		all[metric][s] = append(all[metric][s], value)
	}
}

func median(values []float64) float64 {
	sorted := slices.Sorted(slices.Values(values))
	return (sorted[len(sorted)/2] + sorted[(len(sorted)-1)/2]) / 2
}

// ratio is Brood's median over the best peer's.
func (all results) ratio(metric string, subjects []*subject) (ratio float64, ok bool) {
	var medians []float64
	for _, peer := range subjects[1:] {
		if samples := all[metric][peer]; samples != nil {
			medians = append(medians, median(samples))
		}
	}
	own := all[metric][subjects[0]]
	if own == nil || medians == nil {
		return 0, false
	}
	return median(own) / slices.Min(medians), true
}

func number(samples []float64) string {
	if samples == nil {
		return ""
	}
	value := median(samples)
	switch {
	case value < 2:
		return fmt.Sprintf("%.2f", value)
	case value < 20:
		return fmt.Sprintf("%.1f", value)
	}
	return fmt.Sprintf("%.0f", value)
}

// print writes Markdown tables of medians: first beside the peers, then Brood's own.
func (all results) print(w io.Writer, subjects []*subject) {
	row := func(cells ...string) { fmt.Fprintln(w, "| "+strings.Join(cells, " | ")+" |") }
	head := func(cells ...string) {
		row(cells...)
		fmt.Fprintln(w, "|---"+strings.Repeat("|--:", len(cells)-1)+"|")
	}
	names := []string{"Workload"}
	for _, s := range subjects {
		names = append(names, s.name)
	}
	head(append(names, "Brood ÷ best peer", "Target")...)
	own := maps.Clone(all)
	for _, c := range compared {
		if delete(own, c.metric); all[c.metric] == nil {
			continue
		}
		cells := []string{c.metric}
		for _, s := range subjects {
			cells = append(cells, number(all[c.metric][s]))
		}
		verdict := []string{"", ""}
		if ratio, ok := all.ratio(c.metric, subjects); ok {
			verdict[0] = fmt.Sprintf("%.3f", ratio)
			if c.target > 0 {
				verdict[1] = fmt.Sprintf("%.3f, %s", c.target, map[bool]string{true: "met", false: "missed"}[ratio <= c.target])
			}
		}
		row(append(cells, verdict...)...)
	}
	if len(own) > 0 {
		fmt.Fprintln(w)
		head("Workload", subjects[0].name)
		for _, metric := range slices.Sorted(maps.Keys(own)) {
			row(metric, number(own[metric][subjects[0]]))
		}
	}
}

// chart draws Brood's figure as a share of the best peer's, with a tick at the target.
func (all results) chart(subjects []*subject) []byte {
	const left, width, top, pitch = 300., 360., 44, 26
	var bars bytes.Buffer
	y := top
	for _, c := range compared {
		ratio, ok := all.ratio(c.metric, subjects)
		if !ok || c.target == 0 {
			continue
		}
		label := strings.ReplaceAll(c.metric[:strings.LastIndex(c.metric, ",")], "`", "")
		fmt.Fprintf(&bars, `<text x="%g" y="%d" text-anchor="end">%s</text>`, left-10, y+13, html.EscapeString(label))
		fmt.Fprintf(&bars, `<rect x="%g" y="%d" width="%g" height="18" fill="#e4e7eb"/><rect x="%g" y="%d" width="%.1f" height="18" fill="#2563b0"/>`, left, y, width, left, y, width*min(ratio, 1))
		fmt.Fprintf(&bars, `<rect x="%.1f" y="%d" width="2" height="22" fill="#c2410c"/><text x="%g" y="%d">%.1f%%</text>`+"\n", left+width*c.target-1, y-2, left+width+10, y+13, 100*ratio)
		y += pitch
	}
	return fmt.Appendf(nil, `<svg xmlns="http://www.w3.org/2000/svg" width="730" height="%d" font-family="sans-serif" font-size="13" fill="#1f2328" role="img">
<rect width="100%%" height="100%%" fill="#fff"/><text x="16" y="25" font-weight="bold">Brood (blue) as a share of the best peer (grey); the orange tick is the target. Less is better.</text>
%s</svg>
`, y+10, bars.Bytes())
}
