package worktree

import (
	"fmt"
	"path/filepath"
	"strings"
	"testing"
)

// format1 is a record as the first release wrote it, which every later one must open.
const format1 = `{"format":1,"id":"old","conversation":"conversation","task":"An old task","name":"sub-1",
"path":%q,"branch":%q,"base":%q,"parent":%q,"created":"2027-01-04T12:00:00Z",
"phase":"idle","common":%q,"gitDir":%q,"trusted":true,"review":{"commit":%q,"digest":%q,"ends":[120]}}`

func TestAFormat1RecordIsFoundAndItsReviewHolds(t *testing.T) {
	r := newRepo(t)
	r.work("old", "b.txt", "changed\n")
	reviewed, now := r.review("old"), must(r.m.load("old"))
	record := fmt.Sprintf(format1, now.Path, now.Branch, now.Base, now.Parent, now.Common, now.GitDir, reviewed.Commit, reviewed.Digest)
	write(filepath.Dir(r.m.file("old.json")), "old.json", record)
	r.restart()

	if found := must(r.m.Find("sub-1")); found.Task != "An old task" || found.Conversation != "conversation" || found.Created.Year() != 2027 {
		t.Errorf("found %+v", found)
	}
	must(r.integrate("old"))
	if parents := strings.Fields(r.git("log", "-1", "--format=%P")); read(r.dir, "b.txt") != "changed\n" || parents[1] != reviewed.Commit {
		t.Errorf("b.txt is %q after a merge of %v", read(r.dir, "b.txt"), parents)
	}
}
