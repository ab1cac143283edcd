import assert from "node:assert/strict";
import { test } from "node:test";
import { render } from "preact-render-to-string";
import { extended, type Parsed } from "../../src/webview/text/blocks";
import { Markdown } from "../../src/webview/text/Markdown";
import { seeded } from "./random";

const draw = (text: string) => render(<Markdown text={text} />);

test("HTML in Markdown stays text", () => {
  assert.equal(draw("<i>a</i>"), '<div class="markdown"><p>&lt;i>a&lt;/i></p></div>');
  assert.doesNotMatch(draw('```"><script>\n</code><img>\n```'), /<script|<img/);
});

test("only web pages and files become links, and no image is fetched", () => {
  for (const target of [
    "command:x",
    "COMMAND:x",
    "command%3Ax",
    "javascript:x()",
    "vscode://a/b",
    "data:text/html,x",
  ]) {
    assert.doesNotMatch(draw(`[a](${target}) ![b](${target})`), /<a|<img/, target);
  }
  const drawn = draw("![a](https://a.invalid/p.png) [b](src/my%20b.go#L3) `c.ts:4` `fmt.Println` main.py");
  const titles = [...drawn.matchAll(/title="([^"]*)"/g)].map((found) => found[1]);
  assert.deepEqual(titles, ["https://a.invalid/p.png", "src/my b.go", "c.ts"]);
  assert.doesNotMatch(drawn, /href|src=/);
});

test("text parsed as it streams ends up as text parsed whole", () => {
  const pieces = [
    "word ",
    "\n",
    "\n\n",
    "\r\n",
    "- ",
    "1. ",
    "> ",
    "```",
    "# ",
    "===",
    "| a | b |\n",
    "|-|-|\n",
    "    ",
  ];
  pieces.push("[x]", "[x]: a.go\n", "**");
  const shape = ({ blocks }: Parsed) =>
    blocks.flatMap(({ tokens }) =>
      tokens.map(({ type, content, hidden, children }) => [type, content, hidden, children?.map((each) => each.type)]),
    );
  for (let seed = 1; seed <= 300; seed++) {
    const random = seeded(seed);
    const text = Array.from({ length: 40 }, () => pieces[random(pieces.length)]).join("");
    let streamed = extended(undefined, "");
    for (let end = 0; end < text.length;) streamed = extended(streamed, text.slice(0, (end += 1 + random(6))));
    assert.deepEqual(shape(streamed), shape(extended(undefined, text)), JSON.stringify(text));
  }
});
