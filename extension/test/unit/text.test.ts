import assert from "node:assert/strict";
import { test } from "node:test";
import { cost } from "../../src/shared/cards";
import { relative } from "../../src/shared/format";
import { linkOf } from "../../src/shared/links";
import { completed, triggerAt } from "../../src/webview/chat/trigger";
import { patchOf } from "../../src/webview/text/Diff";

test("a file link keeps its line, and never names another host", () => {
  assert.deepEqual(linkOf("src/a.go:12:3"), { kind: "file", path: "src/a.go", line: 12 });
  assert.deepEqual(linkOf("file:///a/b.go#L4-L9"), { kind: "file", path: "/a/b.go", line: 4 });
  assert.deepEqual(linkOf("C:\\a\\b.go:7"), { kind: "file", path: "C:\\a\\b.go", line: 7 });
  for (const target of ["\\\\host\\share", "//host/share", "file://host/share", "file:////host/share", "#top", ""]) {
    assert.equal(linkOf(target), undefined, target);
  }
});

test("a path is shortened only inside its folder", () => {
  assert.equal(relative("/a/b/c.go", "/a/b"), "c.go");
  assert.equal(relative("/a/bc/d.go", "/a/b"), "/a/bc/d.go");
});

test("a skill is completed only at the start, and a mention at any word", () => {
  assert.equal(triggerAt("see /usr", 8), undefined);
  assert.equal(triggerAt("me@home", 7), undefined);
  assert.deepEqual(triggerAt("/re", 3), { sigil: "/", start: 0, query: "re" });
  const trigger = triggerAt("read @nox now", 8);
  assert.ok(trigger);
  assert.deepEqual(completed("read @nox now", trigger, "my notes"), { text: 'read @"my notes" now', caret: 17 });
});

test("a diff shows what changed, and a rewrite too large to search as one replacement", () => {
  assert.deepEqual(patchOf("a\nb", "a\nc").lines, [" a", "-b", "+c"]);
  const lines = (word: string) => Array.from({ length: 2000 }, (_, index) => `${word} ${index}\n`).join("");
  const { added, removed } = patchOf(lines("old"), lines("new"));
  assert.deepEqual([added, removed], [2000, 2000]);
});

test("a cost never passes off an unknown price as nothing", () => {
  const usage = { uncached: 9, cacheRead: 0, cacheWrite: 0, output: 1, cost: 0, unpriced: true };
  assert.equal(cost(usage), "cost unknown");
  assert.equal(cost({ ...usage, cost: 0.5 }), "$0.50+");
  assert.equal(cost({ ...usage, cost: 0.001, unpriced: false }), "<$0.01");
});
