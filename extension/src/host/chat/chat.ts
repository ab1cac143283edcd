// One chat: a webview that shows one session, in the sidebar or in an editor tab.
import * as vscode from "vscode";
import { chatCommands, type ChatActions, type Surroundings } from "../../shared/bridge";
import type { Agents } from "../agents";
import type { Brood } from "../brood";
import type { Conversation } from "../client/conversation";
import { Feed } from "../client/feed";
import type { SessionNode } from "../nodes";
import { mount, post } from "../webview";
import { confirm, execute, openLink, showError } from "../workbench";
import { currentSelection, mentions, promptOf } from "./prompt";

export interface Services {
  extension: vscode.Uri;
  brood: Brood;
  agents: Agents;
}

export async function closeChild({ conversation, session }: SessionNode): Promise<void> {
  const title = conversation.card(session)?.title ?? "this subagent";
  if (
    await confirm(`Close "${title}"?`, "Its chat stays readable, but nobody can write to it again.", "Close Subagent")
  ) {
    await conversation.request("_brood/child/close", { sessionId: conversation.id, childId: session });
  }
}

export class Chat implements vscode.Disposable {
  shown?: SessionNode;
  private trouble?: Surroundings["trouble"];
  private feed?: Feed;
  private isLoaded = false;
  private wantsFocus = false;
  private sentSurroundings = "";
  private readonly subscriptions: vscode.Disposable;

  constructor(
    readonly frame: vscode.WebviewView | vscode.WebviewPanel,
    private readonly services: Services,
  ) {
    const surround = () => this.surround();
    const onShown = () => this.feed?.refresh();
    this.subscriptions = vscode.Disposable.from(
      mount(frame.webview, services.extension, "chat", this.actions()),
      "reveal" in frame ? frame.onDidChangeViewState(onShown) : frame.onDidChangeVisibility(onShown),
      services.brood.changed.on(surround),
      services.agents.changed.on(surround),
      vscode.window.onDidChangeTextEditorSelection(surround),
      vscode.window.onDidChangeActiveTextEditor(surround),
    );
  }

  show(conversation: Conversation, session: string): void {
    if (this.shown?.conversation === conversation && this.shown.session === session) return;
    this.shown = { conversation, session };
    this.trouble = undefined;
    this.follow();
  }

  showTrouble(trouble: Surroundings["trouble"]): void {
    this.trouble = trouble;
    this.surround();
  }

  focus(): void {
    this.wantsFocus = !this.isLoaded;
    if (this.isLoaded) post(this.frame.webview, { type: "focus" });
  }

  dispose(): void {
    this.feed?.dispose();
    this.subscriptions.dispose();
  }

  private follow(): void {
    if (!this.isLoaded) return;
    this.surround();
    this.feed?.dispose();
    if (!this.shown) return;
    this.feed = new Feed(this.shown.conversation, this.shown.session, {
      post: (patch) => post(this.frame.webview, { type: "patch", patch }),
      isVisible: () => this.frame.visible,
      onError: showError,
    });
  }

  private surround(): void {
    if (!this.isLoaded) return;
    const { brood, agents } = this.services;
    const id = this.shown?.conversation.id;
    const { status } = brood.clientOf(id).sidecar;
    const demo = brood.demoOf(id);
    const surroundings: Surroundings = {
      trouble: "text" in status ? status : this.trouble,
      needsProvider: !demo && agents.hasProvider === false,
      demoPrompt: demo?.prompt,
      untrusted: !demo && !vscode.workspace.isTrusted,
      selection: demo ? undefined : currentSelection(),
    };
    const text = JSON.stringify(surroundings);
    if (text !== this.sentSurroundings) post(this.frame.webview, { type: "surroundings", surroundings });
    this.sentSurroundings = text;
  }

  private get target(): SessionNode {
    if (!this.shown) throw new Error("No conversation is open. Start one with Brood: New Conversation.");
    return this.shown;
  }

  private actions(): ChatActions {
    const open = () => this.target.conversation;
    const node = (session: string): SessionNode => ({ conversation: open(), session });
    const cwd = () => open().card(this.target.session)?.cwd ?? open().cwd;
    return {
      ready: () => {
        this.isLoaded = true;
        this.sentSurroundings = "";
        this.follow();
        if (this.wantsFocus) this.focus();
      },
      older: async () => this.feed?.older(),
      send: async (message) => {
        const { conversation, session } = this.target;
        const prompt = promptOf(message);
        await this.services.brood.open(conversation);
        const address = conversation.address(session);
        const method = address.childId ? "_brood/child/send" : "_session/steering";
        return (await conversation.request(method, { ...address, prompt })).messageId;
      },
      recall: async (messageId) => {
        await open().request("_brood/recall", { sessionId: open().id, messageId });
      },
      stop: async (id) => {
        await open().request("_brood/stop", { sessionId: open().id, id });
      },
      closeChild: (id) => closeChild(node(id)),
      answer: (id, answer) => open().answer(id, answer),
      configure: async (configId, value) => {
        const conversation = open();
        const { configOptions } = await conversation.request("session/set_config_option", {
          sessionId: conversation.id,
          configId,
          value,
        });
        conversation.set({ options: configOptions });
      },
      dismissNotices: () => open().set({ notices: [] }),
      mentions: (query) => mentions(query, cwd(), this.services.agents.reachable(open().cwd)),
      openSession: (id) => execute("brood.open", node(id)),
      openLink: (link) => openLink(link, cwd()),
      review: (id) => execute("brood.review", node(id)),
      run: async (command) => {
        if (chatCommands.includes(command)) await execute(command);
      },
    };
  }
}
