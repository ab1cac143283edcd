// Permission prompts, plans and questions, one at a time above the composer.
import { useMemo, useRef, useState } from "preact/hooks";
import type { Ask, Diff as Change, Option } from "../../protocol.gen";
import { act } from "../host";
import { Diff, patchOf } from "../text/Diff";
import { Markdown } from "../text/Markdown";
import { Icon, IconButton, memo, Quoting } from "../ui";
import { ReviewButton } from "./Card";
import { Questions } from "./Questions";
import { useChat } from "./store";
import { commandOf, field, Input } from "./ToolCall";

function ChangeView({ change }: { change: Change }) {
  return <Diff patch={useMemo(() => patchOf(change.oldText ?? "", change.newText), [change])} />;
}

/** What a call would do, in the form that is easiest to judge. */
function Subject({ ask }: { ask: Ask }) {
  const merged = useChat((model) => {
    const named = ask.tool === "integrate_worktree" ? field(ask.input, "task_id") : undefined;
    return [...model.cards.values()].find(({ id, number }) => named === id || named === `sub-${number}`);
  });
  if (merged) {
    return (
      <>
        <div class="verbatim">Merge the work of “{merged.title}”</div>
        <div>
          <ReviewButton card={merged} />
        </div>
      </>
    );
  }
  return (
    <>
      <div class="verbatim">{commandOf(ask.tool, ask.input) === undefined ? ask.title : "Run a command"}</div>
      {ask.diff ? <ChangeView change={ask.diff} /> : <Input tool={ask.tool} input={ask.input} />}
    </>
  );
}

function Decision({ ask }: { ask: Ask }) {
  const [feedback, setFeedback] = useState("");
  // A lasting grant comes last: it names its rule, so it is long, and it should not be hit on the way to Deny.
  const isLasting = ({ kind }: Option) => ask.kind === "permission" && kind === "allow_always";
  const options = (ask.options ?? []).toSorted((a, b) => Number(isLasting(a)) - Number(isLasting(b)));
  const refusal = options.find(({ kind }) => kind === "reject_once");
  const choose = ({ optionId, kind }: Option) =>
    act("answer", ask.id, { option: optionId, feedback: kind === "reject_once" ? feedback : undefined });
  return (
    <>
      <div class="ask-body">
        {ask.kind === "plan" && <Markdown text={ask.detail ?? ""} />}
        {ask.kind === "permission" && <Subject ask={ask} />}
        {ask.kind !== "plan" && ask.detail && (
          <div class="muted verbatim small">
            <Quoting text={ask.detail} />
          </div>
        )}
      </div>
      <div class="buttons">
        {options.map((option, index) => (
          <button
            type="button"
            class={isLasting(option) ? "link small lasting" : index === 0 ? "button primary" : "button"}
            onClick={(event) => {
              // The second half of a double click would land on the next prompt, unread.
              if (event.detail <= 1) choose(option);
            }}
          >
            {option.name}
          </button>
        ))}
      </div>
      {refusal && ask.kind !== "spend" && (
        <input
          type="text"
          aria-label="Decline, and say what to do instead"
          placeholder="Or say what to do instead"
          value={feedback}
          onInput={(event) => setFeedback(event.currentTarget.value)}
          onKeyDown={(event) => {
            if (event.key === "Enter" && !event.isComposing && feedback.trim()) choose(refusal);
          }}
        />
      )}
    </>
  );
}

const needs: Record<Ask["kind"], string> = {
  permission: "needs permission",
  plan: "has a plan",
  spend: "reached the spend limit",
  questions: "has a question",
};

export const Asks = memo(() => {
  const all = useChat((model) => model.asks);
  const session = useChat((model) => model.session);
  const asks = all.filter((ask) => ask.conversationId === session || ask.sessionId === session);
  const [chosen, choose] = useState<number>();
  const place = Math.max(
    0,
    asks.findIndex(({ id }) => id === chosen),
  );
  const ask = asks[place];
  // An ask that was passed over stays drawn, out of sight, with what was typed in it.
  const opened = useRef(new Set<number>());
  if (!ask) return null;
  opened.current.add(ask.id);
  const asker = ask.asker || "Brood";
  return (
    <section class="ask waiting" aria-label={`${asker} ${needs[ask.kind]}`}>
      <div class="ask-head">
        <span class="state-icon">
          <Icon name="bell-dot" />
        </span>
        <span class="grow verbatim">
          <strong>{asker}</strong> {needs[ask.kind]}
        </span>
        {asks.length > 1 && (
          <>
            <span class="muted small">
              {place + 1}/{asks.length}
            </span>
            <IconButton
              icon="chevron-right"
              label="Next question"
              onClick={() => choose(asks[(place + 1) % asks.length]?.id)}
            />
          </>
        )}
      </div>
      {asks
        .filter(({ id }) => opened.current.has(id))
        .map((each) => (
          <div key={each.id} style={{ display: each === ask ? "contents" : "none" }}>
            {each.kind === "questions" ? <Questions ask={each} /> : <Decision ask={each} />}
          </div>
        ))}
    </section>
  );
});
