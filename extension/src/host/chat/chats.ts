// Which chats are on screen: a conversation in the sidebar, and its children in editor tabs beside it.
import * as vscode from "vscode";
import type { Ask } from "../../protocol.gen";
import type { Saved } from "../../shared/bridge";
import { errorText } from "../../shared/format";
import { Signal } from "../../shared/signal";
import type { Place } from "../brood";
import type { Conversation } from "../client/conversation";
import type { SessionNode } from "../nodes";
import { coalesced, folders, log } from "../workbench";
import { Chat, type Services } from "./chat";

export const CHAT_VIEW = "brood.chat";
export const CHAT_PANEL = "brood.child";
const LAST_SHOWN = "shown.1";

export class Chats implements vscode.WebviewViewProvider, vscode.WebviewPanelSerializer<Saved | undefined> {
  /** The conversation in the sidebar. */
  current?: Conversation;
  /** Fires when the sidebar turns to another conversation, or a chat comes into view or leaves it. */
  readonly changed = new Signal();
  view?: vscode.WebviewView;
  private sidebar?: Chat;
  private readonly tabs = new Map<vscode.WebviewPanel, Chat>();

  constructor(
    private readonly services: Services,
    private readonly memory: vscode.Memento,
  ) {
    services.brood.changed.on(() => this.onChange());
    services.brood.main.catalogChanged.on(this.fillSidebar);
  }

  resolveWebviewView(view: vscode.WebviewView): void {
    const chat = new Chat(view, this.services);
    [this.view, this.sidebar] = [view, chat];
    view.onDidChangeVisibility(() => this.changed.fire());
    view.onDidDispose(() => {
      chat.dispose();
      if (this.view === view) this.view = this.sidebar = undefined;
    });
    if (this.current) this.setCurrent(this.current);
    else this.fillSidebar();
  }

  async deserializeWebviewPanel(panel: vscode.WebviewPanel, saved: Saved | undefined): Promise<void> {
    const chat = this.adopt(panel);
    try {
      if (!saved?.conversation || !saved.session) throw new Error("A chat's tab was saved before it had a session.");
      chat.show(await this.services.brood.open(saved.conversation), saved.session);
    } catch (error) {
      log(errorText(error));
      panel.dispose();
    }
  }

  async open({ conversation, session }: SessionNode): Promise<void> {
    if (session === conversation.id) {
      this.setCurrent(conversation);
      await this.focus();
      return;
    }
    const [known] = [...this.tabs].find(([, chat]) => chat.shown?.session === session) ?? [];
    const column =
      [...this.tabs.keys()].at(-1)?.viewColumn ?? (hasOpenFile() ? vscode.ViewColumn.Beside : vscode.ViewColumn.Active);
    const options = { retainContextWhenHidden: true, enableFindWidget: true };
    const panel =
      known ??
      vscode.window.createWebviewPanel(CHAT_PANEL, conversation.card(session)?.title ?? "Subagent", column, options);
    const chat = this.tabs.get(panel) ?? this.adopt(panel);
    panel.reveal();
    chat.show(conversation, session);
    chat.focus();
  }

  async startNew(): Promise<void> {
    const cwd = folders().length > 1 ? (await vscode.window.showWorkspaceFolderPick())?.uri.fsPath : folders()[0];
    const { brood } = this.services;
    const isFresh = this.current?.isEmpty && this.current.cwd === cwd && !brood.demoOf(this.current.id);
    if (cwd && !isFresh) this.setCurrent(await brood.main.create(cwd));
    await this.focus();
  }

  async focus(): Promise<void> {
    await vscode.commands.executeCommand(`${CHAT_VIEW}.focus`);
    this.sidebar?.focus();
  }

  isShown(conversation: Conversation): boolean {
    return (
      this.current === conversation || [...this.tabs.values()].some(({ shown }) => shown?.conversation === conversation)
    );
  }

  /** A conversation's chat shows the asks of all of its sessions, and a child's chat its own. */
  isInView(ask: Ask): boolean {
    return [this.sidebar, ...this.tabs.values()].some(
      (chat) => chat?.frame.visible && [ask.conversationId, ask.sessionId].includes(chat.shown?.session ?? ""),
    );
  }

  /** Gives an empty sidebar the conversation that it last showed, or else a new one. */
  private readonly fillSidebar = coalesced(async () => {
    if (!this.sidebar || this.current) return;
    const { brood } = this.services;
    const last = this.memory.get<Place>(LAST_SHOWN);
    const [cwd] = folders();
    if (!cwd) {
      this.sidebar.showTrouble({ kind: "no-folder", text: "Open a folder for Brood to work in." });
      return;
    }
    try {
      const reopened = last && (await brood.open(last).catch((error: unknown) => log(errorText(error))));
      this.offer(reopened ?? (await brood.main.create(cwd)));
    } catch (error) {
      this.sidebar.showTrouble({ kind: "failed", text: errorText(error) });
    }
  }, 0);

  /** The person may have chosen another while this one was opening. */
  private offer(conversation: Conversation): void {
    if (!this.current) this.setCurrent(conversation);
  }

  private setCurrent(conversation: Conversation): void {
    this.current = conversation;
    this.sidebar?.show(conversation, conversation.id);
    if (!this.services.brood.demoOf(conversation.id)) {
      void this.memory.update(LAST_SHOWN, { id: conversation.id, cwd: conversation.cwd } satisfies Place);
    }
    this.onChange();
    this.changed.fire();
  }

  private adopt(panel: vscode.WebviewPanel): Chat {
    const chat = new Chat(panel, this.services);
    this.tabs.set(panel, chat);
    panel.iconPath = vscode.Uri.joinPath(this.services.extension, "media/brood.svg");
    panel.onDidChangeViewState(() => this.changed.fire());
    panel.onDidDispose(() => {
      chat.dispose();
      this.tabs.delete(panel);
      this.changed.fire();
    });
    return chat;
  }

  private onChange(): void {
    const isGone = (conversation: Conversation) => this.services.brood.find(conversation.id) !== conversation;
    for (const [panel, { shown }] of this.tabs) if (shown && isGone(shown.conversation)) panel.dispose();
    if (this.current && isGone(this.current)) {
      this.current = undefined;
      this.fillSidebar();
    }
    const title = this.current?.isEmpty === false ? this.current.title : "Brood";
    if (this.view && this.view.title !== title) this.view.title = title;
  }
}

function hasOpenFile(): boolean {
  return vscode.window.tabGroups.activeTabGroup.tabs.length > 0;
}
