// What stands by the composer: the todo list, the Agent sessions panel, background work and unread messages.
import type { Card, Todo, Unread as Message } from "../../protocol.gen";
import { isActive, stateLabel } from "../../shared/cards";
import { count } from "../../shared/format";
import { act, call, shownByHost } from "../host";
import { Fold, Icon, IconButton, memo } from "../ui";
import { StateIcon, StopButton } from "./Card";
import { ownCard } from "./model";
import { recalled, useChat } from "./store";

const todoIcons = new Map(Object.entries({ completed: "pass", in_progress: "circle-large-filled" }));

function Todos({ todos }: { todos: Todo[] }) {
  const done = todos.filter(({ status }) => status === "completed").length;
  const summary = (
    <>
      <Icon name="checklist" />
      <span class="ellipsis grow">{todos.find(({ status }) => status === "in_progress")?.activeForm ?? "Todos"}</span>
      <span class="small">
        {done}/{todos.length}
      </span>
    </>
  );
  return (
    <Fold summary={summary}>
      {() => (
        <ul class="plain" aria-label="Todos">
          {todos.map(({ content, status }) => (
            <li class={`todo ${status}`} aria-label={`${content}, ${status.replace("_", " ")}`}>
              <Icon name={todoIcons.get(status) ?? "circle-large"} />
              {content}
            </li>
          ))}
        </ul>
      )}
    </Fold>
  );
}

function Sessions({ cards }: { cards: Card[] }) {
  const summary = (
    <>
      <Icon name="type-hierarchy-sub" />
      <span class="ellipsis grow">Agent sessions</span>
      <span class="small">
        {cards.filter((card) => !isActive(card)).length}/{cards.length} ended
      </span>
    </>
  );
  return (
    <Fold summary={summary}>
      {() => (
        <ul class="plain" aria-label="Agent sessions">
          {cards.map((card) => (
            <li key={card.id}>
              <button type="button" class="session row" onClick={() => act("openSession", card.id)}>
                <StateIcon card={card} />
                <span class="ellipsis grow">{card.title}</span>
                <span class="muted small">{stateLabel(card)}</span>
              </button>
            </li>
          ))}
        </ul>
      )}
    </Fold>
  );
}

export const Shelf = memo(() => {
  const session = useChat((model) => model.session);
  const all = useChat((model) => model.cards);
  const state = useChat((model) => model.state);
  const todos = useChat((model) => ownCard(model)?.todos) ?? [];
  const isRoot = !all.has(session);
  const cards = [...all.values()].filter(({ parentId }) => isRoot || parentId === session);
  const active = cards.filter(isActive);
  const jobs = (state?.jobs ?? []).filter(({ sessionId }) => isRoot || sessionId === session);
  const held = isRoot ? (state?.heldReports ?? 0) : 0;
  return (
    <div class="shelf">
      {todos.length > 0 && <Todos todos={todos} />}
      {cards.length > 0 && <Sessions cards={cards} />}
      {active.length + jobs.length > 0 && (
        <ul class="plain strip" aria-label="Background work">
          {active.map((card) => (
            <li class="chip" key={card.id} title={`sub-${card.number}: ${card.title}`}>
              <StateIcon card={card} />
              <span class="ellipsis">{card.title}</span>
              <StopButton id={card.id} title={card.title} />
            </li>
          ))}
          {jobs.map((job) => (
            <li class="chip" key={job.id} title={`${job.tool}: ${job.title}`}>
              <Icon name={job.tool === "Monitor" ? "pulse" : "terminal"} />
              <span class="ellipsis">{job.title}</span>
              <StopButton id={job.id} title={job.title} />
            </li>
          ))}
        </ul>
      )}
      {held > 0 && (
        <div
          class="held row muted"
          role="status"
          title="The agent gets its subagents' reports together, once the others have ended."
        >
          <Icon name="inbox" />
          <span class="ellipsis grow">Waits for other reports</span>
          <span class="small">{count(held, "report")} in</span>
        </div>
      )}
    </div>
  );
});

export function recall(message: Message): void {
  call("recall", message.id).then(() => recalled.fire(message), shownByHost);
}

export function Unread() {
  const unread = useChat((model) => ownCard(model)?.unread);
  if (!unread?.length) return null;
  return (
    <ul class="plain unread" aria-label="Not read yet">
      {unread.map((message) => (
        <li class="row" key={message.id}>
          <Icon name="clock" />
          <span class="ellipsis grow" title={message.text}>
            {message.text}
          </span>
          <IconButton icon="discard" label="Recall this message" onClick={() => recall(message)} />
        </li>
      ))}
    </ul>
  );
}
