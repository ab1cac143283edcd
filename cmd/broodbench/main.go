//go:build linux

// Command broodbench measures Brood beside its peers, each against one scripted
// model on loopback. docs/performance.md gives the method.
package main

import (
	"flag"
	"fmt"
	"os"
	"path/filepath"
	"regexp"
	"slices"
	"strings"
)

type options struct {
	cache, brood, chart, peers string
	only                       *regexp.Regexp
	rounds                     int
}

func main() {
	if err := run(); err != nil {
		fmt.Fprintln(os.Stderr, "broodbench:", err)
		os.Exit(1)
	}
}

func run() (err error) {
	var o options
	flag.StringVar(&o.cache, "cache", filepath.Join(os.TempDir(), fmt.Sprint("broodbench-", os.Getuid())), "folder for the peers, which an unprivileged user must be able to read")
	flag.StringVar(&o.brood, "brood", "", "a built brood (default: build this checkout)")
	flag.StringVar(&o.chart, "chart", "", "write a chart of the ratios to this SVG file")
	flag.StringVar(&o.peers, "peers", "claude,codex,crush", "peers to run; may be empty")
	flag.IntVar(&o.rounds, "rounds", 5, "timed runs of each workload")
	only := flag.String("only", "", "run the workloads whose names match this regular expression")
	flag.Parse()
	if o.only, err = regexp.Compile(*only); err != nil {
		return err
	}
	if o.rounds < 1 {
		return fmt.Errorf("-rounds must be at least 1")
	}
	if o.cache, err = filepath.Abs(o.cache); err != nil {
		return err
	}
	subjects := []*subject{brood(o.cache)}
	for _, name := range strings.FieldsFunc(o.peers, func(r rune) bool { return r == ',' }) {
		known := peers(o.cache)
		i := slices.IndexFunc(known, func(s *subject) bool { return s.key == name })
		if i < 0 {
			return fmt.Errorf("%q is not a peer: use claude, codex or crush", name)
		}
		subjects = append(subjects, known[i])
	}
	if !isolated() {
		if err := install(o, subjects); err != nil {
			return err
		}
		return rerunIsolated()
	}
	if err := raiseLoopback(); err != nil {
		return err
	}
	return bench(o, subjects)
}

// bench runs the subjects in turns, so that whatever else the machine does falls on all alike.
func bench(o options, subjects []*subject) error {
	scratch, err := os.MkdirTemp(o.cache, "run-")
	if err != nil {
		return err
	}
	defer os.RemoveAll(scratch)
	if err := os.Chmod(scratch, 0o755); err != nil {
		return err
	}
	site := &site{dir: scratch}
	all, failed := results{}, 0
	for _, w := range append(workloads(), wideWorkloads()...) {
		if !o.only.MatchString(w.name) {
			continue
		}
		// Round 0 is not counted: it fills the page cache and makes each subject's own files.
		for round := range o.rounds + 1 {
			for _, s := range subjects {
				if !w.takes(s) || w.once && round != 1 {
					continue
				}
				fmt.Fprintf(os.Stderr, "%s: %s, round %d\n", w.name, s.name, round)
				figures, err := w.measure(site, s)
				if err != nil {
					failed++
					fmt.Fprintf(os.Stderr, "%s did not do the work of %s: %v\n", s.name, w.name, err)
				} else if round > 0 {
					all.add(s, figures)
				}
			}
		}
	}
	all.print(os.Stdout, subjects)
	if o.chart != "" {
		if err := os.WriteFile(o.chart, all.chart(subjects), 0o644); err != nil {
			return err
		}
	}
	if failed > 0 {
		return fmt.Errorf("%d runs failed their checks, and are not in the figures", failed)
	}
	return nil
}
