package worktree

import (
	"bufio"
	"bytes"
	"context"
	"crypto/sha256"
	"encoding/hex"
	"errors"
	"fmt"
	"io"
	"math"
	"os"
	"strings"
	"unicode/utf8"
)

// pageSize is the most diff that one page holds.
const pageSize = 24 << 10

// Whole, as a page number, asks for the diff in one piece.
const Whole = math.MinInt

// A recordedReview is the last review. Its diff is kept beside the record, so that a later page costs no new diff.
type recordedReview struct {
	Commit string `json:"commit"`
	Digest string `json:"digest"`
	// Ends has the offset at which each page ends.
	Ends []int64 `json:"ends"`
}

// Review records a review and returns a page of the diff, from 1; 0 means 1 (W9).
func (m *Manager) Review(ctx context.Context, id string, page int) (Review, error) {
	return with(ctx, m, id, func(r *record) (Review, error) {
		s, err := m.cleanChild(ctx, r)
		if err != nil {
			return Review{}, err
		}
		v := Review{Info: r.Info, Commit: s.head, Page: max(page, 1), Files: []Change{}}
		if v.Page == 1 || r.Review == nil || r.Review.Commit != s.head || gone(m.file(id+".diff")) {
			files, err := m.writeDiff(ctx, r, s.head)
			if err != nil {
				return Review{}, err
			}
			v.Files, v.Ignored = append(v.Files, files...), r.newIgnored(s)
		}
		ends := r.Review.Ends
		if page == Whole {
			ends = ends[len(ends)-1:]
		}
		v.Digest, v.Pages = r.Review.Digest, len(ends)
		if page < 0 && page != Whole || v.Page > v.Pages {
			return Review{}, refuse(Invalid, fmt.Sprintf("The diff has no page %d", page), fmt.Sprintf("Ask for a page from 1 to %d.", v.Pages))
		}
		v.Diff, err = readPage(m.file(id+".diff"), ends, v.Page)
		return v, err
	})
}

func (m *Manager) writeDiff(ctx context.Context, r *record, commit string) (files []Change, err error) {
	name := m.file(r.ID + ".diff")
	f, err := os.OpenFile(name+".new", os.O_WRONLY|os.O_CREATE|os.O_TRUNC, 0o600)
	if err != nil {
		return nil, err
	}
	defer os.Remove(f.Name())
	sum := sha256.New()
	review := &recordedReview{Commit: commit}
	args := diffArgs(r.Base, commit, "--find-renames", "--numstat", "--patch", "--full-index")
	err = m.differ(r).stream(ctx, args, func(out io.Reader) (err error) {
		in := bufio.NewReaderSize(out, pageSize+1)
		files = readChanges(in)
		review.Ends, err = paginate(io.MultiWriter(f, sum), in)
		return err
	})
	if err := errors.Join(err, f.Close()); err != nil {
		return nil, err
	}
	review.Digest = hex.EncodeToString(sum.Sum(nil))
	r.Review = review
	// The old diff goes first: it must never be read with the new record, nor the new with the old.
	if err := errors.Join(os.RemoveAll(name), m.save(r)); err != nil {
		return nil, err
	}
	return files, os.Rename(f.Name(), name)
}

// paginate copies a diff and returns where its pages end: after a line, or within a very long one between characters.
func paginate(out io.Writer, in *bufio.Reader) (ends []int64, err error) {
	var offset int64
	for {
		page, err := in.Peek(pageSize + 1)
		last := errors.Is(err, io.EOF)
		if err != nil && !last {
			return nil, err
		}
		if !last {
			end := bytes.LastIndexByte(page[:pageSize], '\n') + 1
			if end == 0 {
				for end = pageSize; end > pageSize-utf8.UTFMax && !utf8.RuneStart(page[end]); {
					end--
				}
			}
			page = page[:end]
		}
		if _, err := out.Write(page); err != nil {
			return nil, err
		}
		offset += int64(len(page))
		if ends = append(ends, offset); last {
			return ends, nil
		}
		if _, err := in.Discard(len(page)); err != nil {
			return nil, err
		}
	}
}

func readPage(file string, ends []int64, page int) (string, error) {
	f, err := os.Open(file)
	if err != nil {
		return "", err
	}
	defer f.Close()
	var start int64
	if page > 1 {
		start = ends[page-2]
	}
	text := make([]byte, ends[page-1]-start)
	_, err = f.ReadAt(text, start)
	return string(text), err
}

// approved returns the commit of a review that still holds. The base and the commit fix the diff, so it is not made again.
func (m *Manager) approved(ctx context.Context, r *record, a Approval) (string, error) {
	if r.Review == nil {
		return "", refuse(NoReview, "This worktree has not been reviewed", "Review it first.")
	}
	s, err := m.cleanChild(ctx, r)
	if err != nil {
		return "", err
	}
	if a == (Approval{}) {
		a = Approval{r.Review.Commit, r.Review.Digest}
	}
	if s.head != r.Review.Commit {
		files, _ := m.differ(r).diff(ctx, r.Review.Commit, s.head) // the refusal stands without them
		return "", refuse(StaleReview, "The worktree has changed since its review", "Review it again.", Paths(files)...)
	}
	if !strings.EqualFold(a.Commit, r.Review.Commit) || !strings.EqualFold(a.Digest, r.Review.Digest) {
		return "", refuse(StaleReview, "That commit and digest are not those of the worktree's last review",
			"Review it again, and pass on both values in full.")
	}
	return s.head, nil
}

// Paths returns the path of each change.
func Paths(files []Change) (paths []string) {
	for _, c := range files {
		paths = append(paths, c.Path)
	}
	return paths
}
