import { structuredPatch } from "diff";
import { useState } from "preact/hooks";
import { count } from "../../shared/format";

/** Past this many changed lines, the change is shown as one replacement rather than searched for. */
const MAX_EDITS = 600;
const LINES_AT_FIRST = 40;
const LINES_A_CLICK = 500;

export interface Patch {
  /** Each begins with "+", "-" or " "; a lone "@" is a gap between hunks. */
  lines: string[];
  added: number;
  removed: number;
}

function marked(mark: string, text: string): string[] {
  return text === ""
    ? []
    : text
        .replace(/\n$/, "")
        .split("\n")
        .map((line) => mark + line);
}

export function patchOf(before: string, after: string): Patch {
  const ended = (text: string) => (text === "" || text.endsWith("\n") ? text : text + "\n");
  const patch = structuredPatch("", "", ended(before), ended(after), "", "", { context: 2, maxEditLength: MAX_EDITS });
  const lines = patch
    ? patch.hunks.flatMap((hunk, index) => (index === 0 ? hunk.lines : ["@", ...hunk.lines]))
    : [...marked("-", before), ...marked("+", after)];
  const total = (mark: string) => lines.filter((line) => line.startsWith(mark)).length;
  return { lines, added: total("+"), removed: total("-") };
}

export function DiffStat({ added, removed }: { added: number; removed: number }) {
  return (
    <span class="diff-stat" role="img" aria-label={`${count(added, "line")} added, ${removed} removed`}>
      {added > 0 && <span class="added">+{added}</span>}
      {removed > 0 && <span class="removed">−{removed}</span>}
    </span>
  );
}

function Line({ line }: { line: string }) {
  if (line === "@") return <div class="diff-gap">⋯</div>;
  const text = line.slice(1) || " ";
  if (line.startsWith("+")) return <ins>{text}</ins>;
  return line.startsWith("-") ? <del>{text}</del> : <div>{text}</div>;
}

export function Diff({ patch }: { patch: Patch }) {
  const [shown, show] = useState(LINES_AT_FIRST);
  const hidden = patch.lines.length - shown;
  return (
    <div class="diff">
      <div class="diff-lines">
        {patch.lines.slice(0, shown).map((line) => (
          <Line line={line} />
        ))}
      </div>
      {hidden > 0 && (
        <button type="button" class="link" onClick={() => show(shown + LINES_A_CLICK)}>
          {count(hidden, "more line")}
        </button>
      )}
    </div>
  );
}
