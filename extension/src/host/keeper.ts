// Which conversations this window holds open. Holding one keeps other windows from writing to it.
import type * as vscode from "vscode";
import { errorText } from "../shared/format";
import type { Brood, Place } from "./brood";
import type { Chats } from "./chat/chats";
import type { Conversation } from "./client/conversation";
import type { Worktrees } from "./review/worktrees";
import { coalesced, log } from "./workbench";

const KEPT = "kept.1";

/** Lets go of conversations that are out of view and finished, and brings the unfinished back after a reload. */
export async function keepConversations(brood: Brood, chats: Chats, worktrees: Worktrees, memory: vscode.Memento) {
  const isUnfinished = (conversation: Conversation) =>
    !conversation.attached || conversation.isBusy || !worktrees.isKnownEmpty(conversation);

  let kept = memory.get<Place[]>(KEPT, []);
  await Promise.all(kept.map((place) => brood.open(place).catch((error: unknown) => log(errorText(error)))));

  const sweep = coalesced(async () => {
    const open = [...brood.main.conversations.values()];
    const unfinished = open.filter(isUnfinished).map(({ id, cwd }) => ({ id, cwd }));
    if (JSON.stringify(unfinished) !== JSON.stringify(kept)) await memory.update(KEPT, (kept = unfinished));
    for (const conversation of open) {
      if (!isUnfinished(conversation) && !chats.isShown(conversation)) await brood.main.release(conversation);
    }
  }, 1000);
  brood.changed.on(sweep);
  chats.changed.on(sweep);
  worktrees.changed.on(sweep);
}
