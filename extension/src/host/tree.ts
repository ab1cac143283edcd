// The Conversations view: this workspace's conversations, with the children of those that are open.
import type { SessionInfo } from "@agentclientprotocol/sdk";
import * as vscode from "vscode";
import type { Card } from "../protocol.gen";
import { isActive, looks, modelName, stateLabel } from "../shared/cards";
import { ago, inert } from "../shared/format";
import type { Brood } from "./brood";
import type { Conversation } from "./client/conversation";
import type { ConversationNode, SessionNode } from "./nodes";
import { coalesced, folders } from "./workbench";

type Row = ConversationNode | SessionNode | "more";

function stateIcon(state: Card["state"]): vscode.ThemeIcon {
  const { icon, color } = looks[state];
  return new vscode.ThemeIcon(state === "running" ? `${icon}~spin` : icon, new vscode.ThemeColor(color));
}

function childrenOf(conversation: Conversation | undefined, parent: string): SessionNode[] {
  if (!conversation) return [];
  return [...conversation.cards.values()]
    .filter(({ parentId }) => parentId === parent)
    .map(({ id }) => ({ conversation, session: id }));
}

function item(label: string, id: string, hasChildren: boolean, row: Row): vscode.TreeItem {
  const { Expanded, None } = vscode.TreeItemCollapsibleState;
  const made = new vscode.TreeItem(inert(label), hasChildren ? Expanded : None);
  // VS Code remembers by id that a row had no children, and would leave it folded when the first arrives.
  made.id = `${id}/${String(hasChildren)}`;
  made.command = { command: "brood.open", title: "Open", arguments: [row] };
  return made;
}

export class ConversationTree implements vscode.TreeDataProvider<Row> {
  private readonly redraw = new vscode.EventEmitter<undefined>();
  readonly onDidChangeTreeData = this.redraw.event;
  private pages = 1;
  private drawn = "";
  private stored?: Promise<{ sessions: SessionInfo[]; hasMore: boolean }>;

  constructor(private readonly brood: Brood) {
    brood.changed.on(this.redrawIfChanged);
  }

  refresh(): void {
    this.stored = undefined;
    this.redraw.fire(undefined);
  }

  showMore(): void {
    this.pages++;
    this.refresh();
  }

  /** Cards change many times a second, and the tree shows little of that. */
  private readonly redrawIfChanged = coalesced(() => {
    const shown = this.brood.conversations.map((conversation) => [
      conversation.id,
      conversation.title,
      conversation.isBusy,
      conversation.parts.asks.length,
      [...conversation.cards.values()].map((card) => [stateLabel(card), card.branch]),
    ]);
    const text = JSON.stringify([this.brood.main.sidecar.status.kind, shown]);
    if (text !== this.drawn) this.refresh();
    this.drawn = text;
  }, 150);

  async getChildren(row?: Row): Promise<Row[]> {
    if (row === "more") return [];
    if (row)
      return "session" in row ? childrenOf(row.conversation, row.session) : childrenOf(this.brood.find(row.id), row.id);
    const { sessions, hasMore } = await (this.stored ??= this.list());
    const rows = new Map<string, ConversationNode>();
    for (const { sessionId: id, cwd, title, updatedAt } of sessions) {
      rows.set(id, {
        id,
        cwd,
        title: title || "New conversation",
        updated: updatedAt ? Date.parse(updatedAt) : undefined,
      });
    }
    for (const { id, cwd, title, isEmpty, attached } of this.brood.conversations) {
      if (!isEmpty) rows.set(id, { id, cwd, title, updated: rows.get(id)?.updated });
      else if (attached) rows.delete(id);
    }
    const now = Date.now();
    const newestFirst = [...rows.values()].sort((a, b) => (b.updated ?? now) - (a.updated ?? now));
    return hasMore ? [...newestFirst, "more"] : newestFirst;
  }

  getTreeItem(row: Row): vscode.TreeItem {
    if (row === "more") return { label: "Show older…", command: { command: "brood.showOlder", title: "Show older" } };
    return "session" in row ? this.childItem(row) : this.conversationItem(row);
  }

  private conversationItem(row: ConversationNode): vscode.TreeItem {
    const open = this.brood.find(row.id);
    const state = open?.parts.asks.length ? "waiting" : open?.isBusy ? "running" : undefined;
    const made = item(row.title, row.id, !!open?.cards.size, row);
    made.iconPath = state ? stateIcon(state) : new vscode.ThemeIcon("comment-discussion");
    made.description = this.brood.demoOf(row.id)
      ? "demo"
      : state
        ? looks[state].label
        : row.updated
          ? ago(Date.now() - row.updated)
          : "";
    made.contextValue = state ? "conversation active" : "conversation";
    return made;
  }

  private childItem(row: SessionNode): vscode.TreeItem {
    const card = row.conversation.card(row.session);
    const made = item(card?.title ?? "", row.session, childrenOf(row.conversation, row.session).length > 0, row);
    if (!card) return made;
    made.iconPath = stateIcon(card.state);
    made.description = stateLabel(card);
    made.tooltip = `${card.title}\nsub-${card.number} · ${card.agent} · ${modelName(card.model)}`;
    made.accessibilityInformation = { label: `${card.title}, ${stateLabel(card)}` };
    made.contextValue = ["child", isActive(card) && "active", !card.closed && "closable", card.branch && "branch"]
      .filter(Boolean)
      .join(" ");
    return made;
  }

  private async list(): Promise<{ sessions: SessionInfo[]; hasMore: boolean }> {
    const sessions: SessionInfo[] = [];
    let hasMore = false;
    // The chat says why a sidecar is down, and the tree is drawn again when it is back.
    if (this.brood.main.sidecar.status.kind === "failed") return { sessions, hasMore };
    for (const cwd of folders()) {
      let cursor: string | null | undefined;
      for (let page = 0; page < this.pages && (page === 0 || cursor); page++) {
        const answer = await this.brood.main.sidecar.request("session/list", { cwd, cursor });
        sessions.push(...answer.sessions);
        cursor = answer.nextCursor;
      }
      hasMore ||= !!cursor;
    }
    return { sessions, hasMore };
  }
}
