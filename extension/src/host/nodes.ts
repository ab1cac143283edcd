// What the extension's commands act on. Tree rows and chat buttons both pass these.
import type { WorktreeChange } from "../protocol.gen";
import type { Conversation } from "./client/conversation";

/** A root or a child. A worktree is named by its child. */
export interface SessionNode {
  conversation: Conversation;
  session: string;
}

export interface FileNode extends SessionNode {
  file: WorktreeChange;
}

/** A row of the Conversations view. The conversation need not be open. */
export interface ConversationNode {
  id: string;
  cwd: string;
  title: string;
  updated?: number;
}
