// Markdown becomes elements from a fixed list, straight from the parser's tokens. No HTML is ever parsed.
import type { Token } from "markdown-it";
import { createContext, h, type ComponentChild, type ComponentChildren } from "preact";
import { useContext, useRef } from "preact/hooks";
import { fileIn, linkOf, type Link } from "../../shared/links";
import { memo } from "../ui";
import { extended, parser, type Block, type Parsed } from "./blocks";
import { Code } from "./Code";

export const OpenLink = createContext<(link: Link) => void>(() => undefined);

const tags = new Set("p h1 h2 h3 h4 h5 h6 ul ol li blockquote table thead tbody tr th td strong em s".split(" "));

export function Anchor({ link, children }: { link: Link | undefined; children: ComponentChildren }) {
  const open = useContext(OpenLink);
  if (!link) return <>{children}</>;
  // Without an href there is nothing for the webview itself to follow.
  return (
    <a
      role="link"
      tabIndex={0}
      title={link.kind === "web" ? link.url : link.path}
      onClick={() => open(link)}
      onKeyDown={(event) => {
        if (event.key === "Enter") open(link);
      }}
    >
      {children}
    </a>
  );
}

function targetOf(token: Token, attribute: string): Link | undefined {
  const target = String(token.attrGet(attribute) ?? "");
  return linkOf(/^https?:/i.test(target) ? target : parser.utils.lib.mdurl.decode(target, ""));
}

function leaf(token: Token, inLink: boolean): ComponentChild {
  switch (token.type) {
    case "inline":
      return elements(token.children ?? []);
    case "fence":
    case "code_block":
      return <Code code={token.content} language={token.info.trim().split(/\s/)[0] ?? ""} />;
    case "code_inline":
      return (
        <Anchor link={inLink ? undefined : fileIn(token.content)}>
          <code>{token.content}</code>
        </Anchor>
      );
    case "image":
      // Fetching an image would send its address, and whatever a model put in it, to a stranger.
      return <Anchor link={inLink ? undefined : targetOf(token, "src")}>{token.content || "image"}</Anchor>;
    case "softbreak":
    case "hardbreak":
      return <br />;
    case "hr":
      return <hr />;
    default:
      return token.content;
  }
}

function container(token: Token, children: ComponentChild[]): ComponentChild {
  if (token.type === "link_open") return <Anchor link={targetOf(token, "href")}>{children}</Anchor>;
  if (token.hidden || !tags.has(token.tag)) return children;
  const align = /right|center/.exec(String(token.attrGet("style")))?.[0];
  return h(token.tag, { class: align, start: token.attrGet("start") ?? undefined }, children);
}

function elements(tokens: Token[]): ComponentChild[] {
  const open: { token: Token; siblings: ComponentChild[] }[] = [];
  let children: ComponentChild[] = [];
  for (const token of tokens) {
    if (token.nesting === 1) {
      open.push({ token, siblings: children });
      children = [];
      continue;
    }
    const closed = token.nesting === -1 ? open.pop() : undefined;
    if (closed) {
      closed.siblings.push(container(closed.token, children));
      children = closed.siblings;
    } else {
      children.push(
        leaf(
          token,
          open.some((outer) => outer.token.type === "link_open"),
        ),
      );
    }
  }
  return children;
}

const BlockView = memo(({ block }: { block: Block }) => <>{elements(block.tokens)}</>);

export const Markdown = memo(({ text }: { text: string }) => {
  const parsed = useRef<Parsed>(undefined);
  parsed.current = extended(parsed.current, text);
  return (
    <div class="markdown">
      {parsed.current.blocks.map((block) => (
        <BlockView key={block.line} block={block} />
      ))}
    </div>
  );
});
