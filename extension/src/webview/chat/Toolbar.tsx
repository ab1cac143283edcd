// The composer's pickers, and the figures beneath it.
import { cacheShare, cost, inputTokens } from "../../shared/cards";
import { tokens } from "../../shared/format";
import { act } from "../host";
import { memo, Picker } from "../ui";
import { ownCard } from "./model";
import { useChat } from "./store";

export const Setting = memo(({ id }: { id: "agent" | "model" | "effort" | "mode" }) => {
  const option = useChat((model) =>
    model.cards.has(model.session) ? undefined : model.options.find((each) => each.id === id),
  );
  const isFixed = useChat((model) => id === "agent" && model.rows.length > 0);
  if (option?.type !== "select" || option.options.length === 0) return null;
  const choices = option.options.flatMap((choice) => ("group" in choice ? choice.options : [choice]));
  return (
    <Picker
      label={option.name}
      value={option.currentValue}
      shown={id !== "mode" && option.currentValue === "default" ? option.name : undefined}
      choices={choices}
      disabled={isFixed}
      onPick={(value) => act("configure", id, value)}
    />
  );
});

export const Meter = memo(() => {
  const card = useChat(ownCard);
  const usage = useChat((model) => model.cards.get(model.session)?.usage ?? model.state?.usage);
  if (!card || !usage || inputTokens(usage) === 0) return null;
  const context = card.contextSize > 0 ? Math.round((100 * card.contextUsed) / card.contextSize) : 0;
  const used = `Context: ${tokens(card.contextUsed)} of ${tokens(card.contextSize)} tokens`;
  return (
    <div class="meter facts" role="group" aria-label="Usage">
      <span title={used} aria-label={used}>
        <svg viewBox="0 0 16 16" aria-hidden="true">
          <circle cx="8" cy="8" r="6" />
          <circle cx="8" cy="8" r="6" pathLength="100" stroke-dasharray={`${context} 100`} />
        </svg>
        {context}%
      </span>
      <span title={`${tokens(usage.cacheRead)} of ${tokens(inputTokens(usage))} input tokens were read from the cache`}>
        {cacheShare(usage)}% cached
      </span>
      <span title={card.parentId ? "Cost of this subagent" : "Cost, subagents included"}>{cost(usage)}</span>
    </div>
  );
});
