import type { Entry, EntryKind } from "../../protocol.gen";
import { Output } from "../text/Code";
import { Markdown } from "../text/Markdown";
import { Fold, Icon, memo } from "../ui";
import { Images } from "./Images";
import type { Row } from "./model";
import { useChat } from "./store";
import { ToolCall } from "./ToolCall";

const asides: Partial<Record<EntryKind, { icon: string; label: string; open?: boolean }>> = {
  task: { icon: "target", label: "Task", open: true },
  message: { icon: "mail", label: "Message", open: true },
  report: { icon: "inbox", label: "Report" },
  event: { icon: "pulse", label: "Background job" },
  summary: { icon: "fold", label: "Earlier history was summarised" },
};

/** An entry that neither the person nor this agent wrote. */
function Aside({ entry }: { entry: Entry }) {
  const { icon, label, open } = asides[entry.kind] ?? { icon: "info", label: entry.kind };
  const peers = entry.peers ?? [];
  const from = useChat((model) => peers.map((id) => model.cards.get(id)?.title ?? "the main agent").join(", "));
  const noun = entry.kind === "report" && peers.length > 1 ? `${peers.length} reports` : label;
  const summary = (
    <>
      <Icon name={icon} />
      <span class="ellipsis">{from && entry.kind !== "event" ? `${noun} from ${from}` : noun}</span>
    </>
  );
  const text = entry.text ?? "";
  return (
    <Fold class="aside" summary={summary} open={open}>
      {() => (entry.kind === "event" ? <Output text={text} /> : <Markdown text={text} />)}
    </Fold>
  );
}

function Reply({ entry, results }: Row) {
  const isThinking = entry.at === "" && !entry.text;
  const summary = (
    <>
      <Icon name="lightbulb" />
      <span>{isThinking ? "Thinking…" : "Reasoning"}</span>
    </>
  );
  return (
    <>
      {entry.reasoning && (
        <Fold class="aside reasoning" summary={summary}>
          {() => <Markdown text={entry.reasoning ?? ""} />}
        </Fold>
      )}
      {entry.text && <Markdown text={entry.text} />}
      {entry.calls?.map((call) => (
        <ToolCall key={call.id} call={call} result={results.find(({ callId }) => callId === call.id)} />
      ))}
    </>
  );
}

export const RowView = memo(({ row }: { row: Row }) => {
  const { entry } = row;
  if (entry.kind === "reply") return <Reply {...row} />;
  if (entry.kind !== "person") return <Aside entry={entry} />;
  return (
    <div class="bubble" role="group" aria-label="You">
      <Images images={entry.images} />
      <div class="verbatim">{entry.text}</div>
    </div>
  );
});
