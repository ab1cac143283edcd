// Tells the person of an ask that no chat in view is showing.
import type * as vscode from "vscode";
import type { Ask } from "../../protocol.gen";
import { count } from "../../shared/format";
import type { Brood } from "../brood";
import type { Conversation } from "../client/conversation";
import { coalesced, notify } from "../workbench";
import type { Chats } from "./chats";

export function watchAsks(brood: Brood, chats: Chats, tree: vscode.TreeView<unknown>): void {
  const announced = new WeakSet<Ask>();
  let badged = 0;

  const announce = async (conversation: Conversation, ask: Ask) => {
    announced.add(ask);
    if (await notify("Warning", `${ask.asker || conversation.title} is waiting for you: ${ask.title}`, "Show")) {
      await chats.open({ conversation, session: conversation.id });
    }
  };

  const check = coalesced(() => {
    const asks = brood.conversations.flatMap((conversation) =>
      conversation.parts.asks.map((ask) => ({ conversation, ask })),
    );
    for (const { conversation, ask } of asks) {
      if (!announced.has(ask) && !chats.isInView(ask)) void announce(conversation, ask);
    }
    if (asks.length === badged) return;
    badged = asks.length;
    tree.badge = { value: badged, tooltip: `${count(badged, "question")} waiting for you` };
    if (chats.view) chats.view.badge = tree.badge;
  }, 100);

  brood.changed.on(check);
  chats.changed.on(check);
}
