// Line comments on a review. They are kept, also across a reload, until they go to the child together.
import * as vscode from "vscode";
import type { WorktreeComment } from "../../protocol.gen";
import type { SessionNode } from "../nodes";
import { setContext } from "../workbench";
import { REVIEW_SCHEME, sideOf } from "./documents";

const UNSENT = "comments.1";

interface Stored {
  uri: string;
  /** Lines count from 0. */
  first: number;
  last: number;
  text: string;
}

/** A thread holds one comment. */
function stored({ uri, range, comments: [comment] }: vscode.CommentThread): Stored {
  const text = typeof comment?.body === "string" ? comment.body : "";
  return { uri: uri.toString(), first: range?.start.line ?? 0, last: range?.end.line ?? 0, text };
}

function toWire(thread: vscode.CommentThread): WorktreeComment {
  const { path, side } = sideOf(thread.uri);
  const { first, last, text } = stored(thread);
  return { path, side, line: first + 1, endLine: last > first ? last + 1 : undefined, text };
}

export class Comments implements vscode.Disposable {
  private readonly controller = vscode.comments.createCommentController("brood", "Brood review");
  private readonly threads = new Set<vscode.CommentThread>();
  /** The sends under way, by worktree, which a second click joins. */
  private readonly sending = new Map<string, Promise<number>>();

  constructor(private readonly memory: vscode.Memento) {
    this.controller.options = { prompt: "Comment for the subagent", placeHolder: "What should the subagent change?" };
    this.controller.commentingRangeProvider = {
      provideCommentingRanges: ({ uri, lineCount }) =>
        uri.scheme === REVIEW_SCHEME ? [new vscode.Range(0, 0, lineCount - 1, 0)] : [],
    };
    for (const { uri, first, last, text } of memory.get<Stored[]>(UNSENT, [])) {
      const range = new vscode.Range(first, 0, last, 0);
      this.add({ thread: this.controller.createCommentThread(vscode.Uri.parse(uri), range, []), text });
    }
  }

  /** VS Code's own key for a new comment does nothing in a multi-file diff. */
  async addAtCursor(): Promise<void> {
    const editor = vscode.window.activeTextEditor;
    if (editor?.document.uri.scheme !== REVIEW_SCHEME) throw new Error("Put the cursor on a line of a review first.");
    const { uri } = editor.document;
    const { selection } = editor;
    const text = await vscode.window.showInputBox({ title: "Comment for the subagent", ignoreFocusOut: true });
    if (text?.trim()) this.add({ thread: this.controller.createCommentThread(uri, selection, []), text });
  }

  add({ thread, text }: vscode.CommentReply): void {
    if (text.trim() === "") return;
    thread.comments = [
      { body: text, mode: vscode.CommentMode.Preview, author: { name: "You" }, label: "Not sent yet" },
    ];
    thread.canReply = false;
    thread.label = "Comment for the subagent";
    thread.collapsibleState = vscode.CommentThreadCollapsibleState.Expanded;
    this.threads.add(thread);
    this.save();
  }

  remove(...threads: vscode.CommentThread[]): void {
    for (const thread of threads) {
      this.threads.delete(thread);
      thread.dispose();
    }
    this.save();
  }

  on(worktree: string): vscode.CommentThread[] {
    return [...this.threads].filter(({ uri }) => sideOf(uri).worktree === worktree);
  }

  /** Returns how many were sent. */
  send(node: SessionNode): Promise<number> {
    const sent = this.sending.get(node.session) ?? this.post(node).finally(() => this.sending.delete(node.session));
    this.sending.set(node.session, sent);
    return sent;
  }

  private async post({ conversation, session }: SessionNode): Promise<number> {
    const threads = this.on(session);
    if (threads.length === 0)
      throw new Error("There are no comments to send. In the review, click the + beside a line to add one.");
    await conversation.request("_brood/worktree/comment", {
      sessionId: conversation.id,
      id: session,
      comments: threads.map(toWire),
    });
    this.remove(...threads);
    return threads.length;
  }

  dispose(): void {
    this.controller.dispose();
  }

  private save(): void {
    setContext("brood.hasComments", this.threads.size > 0);
    void this.memory.update(UNSENT, [...this.threads].map(stored));
  }
}
