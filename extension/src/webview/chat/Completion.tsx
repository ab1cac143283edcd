import { useEffect, useState } from "preact/hooks";
import { call, shownByHost } from "../host";
import { Icon } from "../ui";
import { useChat } from "./store";
import type { Trigger } from "./trigger";

const MAX_COMMANDS = 50;
const SEARCH_DELAY_MS = 60;

export interface Suggestion {
  icon: string;
  name: string;
  detail: string;
}

export function useSuggestions(trigger: Trigger | undefined): Suggestion[] {
  const commands = useChat((model) => model.commands);
  const [mentions, setMentions] = useState<Suggestion[]>([]);
  const query = trigger?.sigil === "@" ? trigger.query : undefined;
  useEffect(() => {
    if (query === undefined) return undefined;
    let isWanted = true;
    const search = async () => {
      const found = await call("mentions", query);
      if (isWanted)
        setMentions(found.map((mention) => ({ ...mention, icon: mention.kind === "agent" ? "hubot" : "file" })));
    };
    const timer = setTimeout(() => void search().catch(shownByHost), SEARCH_DELAY_MS);
    return () => {
      isWanted = false;
      clearTimeout(timer);
    };
  }, [query]);
  if (!trigger) return [];
  const skills = () => commands.map(({ name, description }) => ({ icon: "zap", name, detail: description }));
  // Mentions found for an earlier query are narrowed at once, so Enter never takes one that no longer fits.
  const wanted = trigger.query.toLowerCase();
  return (trigger.sigil === "@" ? mentions : skills())
    .filter(({ name }) => name.toLowerCase().includes(wanted))
    .slice(0, MAX_COMMANDS);
}

export function Suggestions({
  items,
  active,
  onPick,
}: {
  items: Suggestion[];
  active: number;
  onPick: (item: Suggestion) => void;
}) {
  useEffect(() => {
    document.getElementById(`suggestion-${active}`)?.scrollIntoView({ block: "nearest" });
  }, [active]);
  return (
    <ul id="suggestions" class="plain suggestions" role="listbox" aria-label="Suggestions">
      {items.map((item, index) => (
        <li
          id={`suggestion-${index}`}
          class="row"
          role="option"
          aria-selected={index === active}
          onMouseDown={(event) => {
            event.preventDefault();
            onPick(item);
          }}
        >
          <Icon name={item.icon} />
          <span class="ellipsis">{item.name}</span>
          <span class="ellipsis grow detail">{item.detail}</span>
        </li>
      ))}
    </ul>
  );
}
