// A child's card, and the pieces of it that lists and headers share.
import type { ComponentChildren } from "preact";
import { useState } from "preact/hooks";
import type { Card } from "../../protocol.gen";
import {
  activity,
  cacheShare,
  cost,
  elapsed,
  inputTokens,
  isActive,
  looks,
  modelName,
  stateLabel,
} from "../../shared/cards";
import { duration, tokens } from "../../shared/format";
import { act } from "../host";
import { Icon, IconButton, memo, useNow } from "../ui";
import { ownCard } from "./model";
import { useChat } from "./store";

export function StateIcon({ card }: { card: Card }) {
  return (
    <span class={`state-icon ${card.state}`}>
      <Icon name={looks[card.state].icon} spin={card.state === "running"} />
    </span>
  );
}

export function StopButton({ id, title }: { id: string; title: string }) {
  return <IconButton icon="stop-circle" label={`Stop ${title}`} onClick={() => act("stop", id)} />;
}

function Facts({ card }: { card: Card }) {
  const now = useNow(card.since !== undefined);
  const used = inputTokens(card.usage) + card.usage.output;
  const time = elapsed(card, now);
  return (
    <div class="card-facts">
      <div class="facts">
        {card.model && <span class="ellipsis">{modelName(card.model)}</span>}
        {time > 0 && <span>{duration(time)}</span>}
      </div>
      {used > 0 && (
        <div class="facts">
          <span>{tokens(used)} tokens</span>
          <span class="ellipsis">{cacheShare(card.usage)}% cached</span>
          <span>{cost(card.usage)}</span>
        </div>
      )}
    </div>
  );
}

export function ReviewButton({ card }: { card: Card }) {
  if (!card.branch || isActive(card)) return null;
  return (
    <button type="button" class="button review" title={card.branch} onClick={() => act("review", card.id)}>
      <Icon name="diff-multiple" /> Review changes
    </button>
  );
}

interface CardProps {
  card: Card;
  /** What the call did to the child, when it did not start it. */
  verb?: string;
  /** The call's input and output. */
  details: () => ComponentChildren;
}

export const ChildCard = memo(({ card, verb, details }: CardProps) => {
  const [open, setOpen] = useState(false);
  return (
    <section class={`card ${card.state}`} aria-label={card.title}>
      <div class="card-head">
        <button type="button" class="row grow" aria-expanded={open} title={card.title} onClick={() => setOpen(!open)}>
          <StateIcon card={card} />
          {verb && <span class="muted">{verb}</span>}
          <span class="card-title ellipsis">{card.title}</span>
        </button>
        {isActive(card) && <StopButton id={card.id} title={card.title} />}
        <IconButton icon="arrow-right" label={`Open ${card.title}`} onClick={() => act("openSession", card.id)} />
      </div>
      <div class="card-body">
        <div class={open || card.state === "failed" ? "verbatim" : "ellipsis"}>
          <span class="card-state">{stateLabel(card)}</span>
          <span class="muted"> · {activity(card)}</span>
        </div>
        <Facts card={card} />
        <ReviewButton card={card} />
      </div>
      {open && <div class="card-details">{details()}</div>}
    </section>
  );
});

export function ChildHeader() {
  const card = useChat(ownCard);
  if (!card) return null;
  return (
    <header class={`child-header ${card.state}`}>
      <div class="row">
        <StateIcon card={card} />
        <h1 class="ellipsis">{card.title}</h1>
        <span class="tag">{card.agent}</span>
        <span class="grow" />
        <IconButton
          icon="arrow-up"
          label="Open the parent's chat"
          onClick={() => act("openSession", card.parentId ?? card.conversationId)}
        />
        {!card.closed && (
          <IconButton icon="archive" label="Close this subagent" onClick={() => act("closeChild", card.id)} />
        )}
      </div>
      <div class="row child-facts">
        <span class="card-state">{stateLabel(card)}</span>
        <Facts card={card} />
        <span class="grow" />
        <ReviewButton card={card} />
      </div>
    </header>
  );
}
