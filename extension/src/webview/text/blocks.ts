// Markdown as a list of top-level blocks, parsed a little at a time while it streams.
import markdownIt, { type Token } from "markdown-it";

export const parser = markdownIt({ html: false, linkify: true, breaks: true });
// "main.py" and "README.md" are files here, not sites in Paraguay and Moldova.
parser.linkify.set({ fuzzyLink: false, fuzzyEmail: false });
// linkOf is the one judge of targets.
parser.validateLink = () => true;

export interface Block {
  line: number;
  tokens: Token[];
}

export interface Parsed {
  text: string;
  blocks: Block[];
}

/** More text can change only the last two blocks, so the others are kept as they are. */
export function extended(before: Parsed | undefined, text: string): Parsed {
  const definesLinks = /^[ >*+\-\d.]*\[[^\]\n]+\]:/m.test(text); // those reach into every block
  const known = before && text.startsWith(before.text) && !definesLinks ? before.blocks : [];
  const blocks = known.slice(0, -2);
  const from = blocks.length > 0 ? (known[blocks.length]?.line ?? 0) : 0;
  const rest = text.split(/\r\n?|\n/).slice(from);
  for (const token of parser.parse(rest.join("\n"), {})) {
    if (token.level === 0 && token.map) blocks.push({ line: from + token.map[0], tokens: [] });
    blocks.at(-1)?.tokens.push(token);
  }
  return { text, blocks };
}
