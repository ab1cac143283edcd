import type { RootContent } from "hast";
import { common, createLowlight } from "lowlight";
import type { ComponentChildren } from "preact";
import { useEffect, useState } from "preact/hooks";
import { count } from "../../shared/format";
import { IconButton } from "../ui";

/** Longer code stays plain: colouring it would hold up typing. */
const MAX_HIGHLIGHT = 12_000;
/** Longer output is shown on request. */
const MAX_SHOWN = 20_000;

const lowlight = createLowlight(common);

function elements(nodes: RootContent[]): ComponentChildren {
  return nodes.map((node) => {
    if (node.type === "text") return node.value;
    if (node.type !== "element") return null;
    return <span class={node.properties.className?.join(" ")}>{elements(node.children)}</span>;
  });
}

/** Colours code in a task of its own, after it is drawn. Text that has come since follows plain. */
function useHighlight(code: string, language: string): ComponentChildren {
  const [done, setDone] = useState<{ code: string; nodes: ComponentChildren }>();
  const lines = code.slice(0, code.lastIndexOf("\n") + 1);
  // A block that streams is coloured a line at a time; a short one is cheap enough to do whole.
  const target = code.length < 2000 || code.endsWith("\n") ? code : lines;
  useEffect(() => {
    if (target.length > MAX_HIGHLIGHT || !lowlight.registered(language)) return undefined;
    const timer = setTimeout(() =>
      setDone({ code: target, nodes: elements(lowlight.highlight(language, target).children) }),
    );
    return () => clearTimeout(timer);
  }, [target, language]);
  return done && code.startsWith(done.code) ? [done.nodes, code.slice(done.code.length)] : code;
}

export function Code({ code, language }: { code: string; language: string }) {
  const [copied, setCopied] = useState(false);
  const copy = () => void navigator.clipboard.writeText(code.replace(/\n$/, "")).then(() => setCopied(true));
  return (
    <div class="code" onMouseLeave={() => setCopied(false)}>
      <pre>
        <code>{useHighlight(code, language)}</code>
      </pre>
      <IconButton icon={copied ? "check" : "copy"} label="Copy" onClick={copy} />
    </div>
  );
}

export function Output({ text }: { text: string }) {
  const [whole, setWhole] = useState(false);
  const cut = !whole && text.length > MAX_SHOWN;
  return (
    <>
      <pre class="output">{cut ? text.slice(0, MAX_SHOWN) : text}</pre>
      {cut && (
        <button type="button" class="link" onClick={() => setWhole(true)}>
          Show {count(text.length - MAX_SHOWN, "more character")}
        </button>
      )}
    </>
  );
}
