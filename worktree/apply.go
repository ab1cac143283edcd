package worktree

import (
	"cmp"
	"context"
	"errors"
	"os"
	"path/filepath"
	"slices"
)

// Apply writes chosen files of a reviewed diff to the parent's working tree, uncommitted (W13).
func (m *Manager) Apply(ctx context.Context, id string, a Approval, paths []string, trusted bool) ([]Change, error) {
	return deliver(ctx, m, id, a, trusted, func(r *record, d *destination) ([]Change, error) {
		chosen, err := d.choose(ctx, r, paths)
		if err != nil {
			return nil, err
		}
		tree, err := d.mergeChosen(ctx, r, chosen)
		if err != nil {
			return nil, err
		}
		u, err := d.plan(ctx, tree)
		if u == nil {
			return nil, err
		}
		if err := cmp.Or(d.checkOverlap(u), err); err != nil {
			return nil, err
		}
		if err := m.publish(ctx, r, u); err != nil {
			return nil, err
		}
		r.Update = nil
		return chosen, m.save(r)
	})
}

// choose picks changes by path. Either name of a rename picks both.
func (d *destination) choose(ctx context.Context, r *record, paths []string) ([]Change, error) {
	files, err := d.git.changes(ctx, r.Base, d.commit)
	if err != nil {
		return nil, err
	}
	found := map[string]bool{}
	for _, p := range paths {
		found[p] = false
	}
	files = slices.DeleteFunc(files, func(c Change) bool {
		_, byNew := found[c.Path]
		_, byOld := found[c.OldPath]
		if byOld = byOld && c.OldPath != ""; byOld {
			found[c.OldPath] = true
		}
		if byNew {
			found[c.Path] = true
		}
		return !byNew && !byOld
	})
	if unknown := slices.DeleteFunc(slices.Clone(paths), func(p string) bool { return found[p] }); len(unknown) > 0 || len(paths) == 0 {
		return nil, refuse(Invalid, "Only files of the reviewed diff can be applied", "Choose one or more from the review's list.", unknown...)
	}
	return files, nil
}

// mergeChosen merges the chosen changes into HEAD's tree. Both sides are set on
// the base, so that it is the merge base whatever the parent has done since.
func (d *destination) mergeChosen(ctx context.Context, r *record, chosen []Change) (string, error) {
	index := filepath.Join(d.gitDir, "brood-chosen.index")
	defer os.Remove(index)
	os.Remove(index + ".lock") // only a killed Apply leaves one
	g := d.git.index(index).asBrood()
	var entries []string
	for _, c := range chosen {
		if c.OldPath != "" {
			entries = append(entries, "0 "+c.blob+"\t"+c.OldPath)
		}
		entries = append(entries, cmp.Or(c.Mode, "0")+" "+c.blob+"\t"+c.Path)
	}
	if err := errors.Join(g.do(ctx, "read-tree", r.Base), g.paths(entries).do(ctx, "update-index", "-z", "--index-info")); err != nil {
		return "", err
	}
	tree, err := g.line(ctx, "write-tree")
	if err != nil {
		return "", err
	}
	theirs, theirsErr := g.commitTree(ctx, tree, "Chosen files", false, r.Base)
	ours, oursErr := g.commitTree(ctx, d.status.head+"^{tree}", "Parent", false, r.Base)
	if err := errors.Join(theirsErr, oursErr); err != nil {
		return "", err
	}
	return d.merge(ctx, ours, theirs)
}

func (d *destination) checkOverlap(u *update) error {
	dirty := d.status.paths()
	overlap := slices.DeleteFunc(Paths(u.files), func(path string) bool {
		_, found := slices.BinarySearch(dirty, path)
		return !found
	})
	if len(overlap) > 0 {
		return refuse(DirtyParent, "The parent has uncommitted changes to the same files", "Commit or stash those changes, or leave those files out.", overlap...)
	}
	return nil
}
