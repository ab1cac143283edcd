import { useEffect } from "preact/hooks";
import { looks } from "../../shared/cards";
import { act } from "../host";
import { Asks } from "./Asks";
import { Banners, Trouble } from "./Banners";
import { ChildHeader } from "./Card";
import { Composer } from "./Composer";
import { ownCard } from "./model";
import { Shelf, Unread } from "./Shelf";
import { useChat } from "./store";
import { Transcript } from "./Transcript";
import { Welcome } from "./Welcome";

/** Tells a screen reader when the chat needs the person or has finished, and keeps quiet while text streams. */
function Announcer() {
  const text = useChat((model) => {
    const [ask] = model.asks;
    if (ask) return `${ask.asker ?? "Brood"} is waiting for you: ${ask.title}`;
    const card = ownCard(model);
    if (!card?.entries) return "";
    return card.state === "done"
      ? `Done. ${model.rows.at(-1)?.entry.text?.slice(0, 500) ?? ""}`
      : looks[card.state].label;
  });
  return (
    <div class="announcer" aria-live="polite">
      {text}
    </div>
  );
}

export function ChatPage() {
  const session = useChat((model) => model.session);
  const isChild = useChat((model) => model.cards.has(model.session));
  const isBlank = useChat((model) => model.rows.length === 0 && model.oldest === 0 && !model.draft);
  useEffect(() => act("ready"), []);
  if (!session) return <Welcome trouble={<Trouble />} />;
  return (
    <main class="chat" key={session}>
      {isChild && <ChildHeader />}
      {isBlank && !isChild ? <Welcome /> : <Transcript />}
      <div class="dock">
        <Banners />
        <Asks />
        <Shelf />
        <Unread />
        <Composer />
      </div>
      <Announcer />
    </main>
  );
}
