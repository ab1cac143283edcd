// Wires the extension together. It is a view of the sidecar, and holds none of Brood's rules.
import * as vscode from "vscode";
import { Agents, AGENTS_PANEL } from "./agents";
import { Brood } from "./brood";
import { watchAsks } from "./chat/attention";
import { closeChild } from "./chat/chat";
import { CHAT_PANEL, CHAT_VIEW, Chats } from "./chat/chats";
import { keepConversations } from "./keeper";
import { connectProvider, forgetKey } from "./keys";
import type { ConversationNode, SessionNode } from "./nodes";
import { Reviews } from "./review/reviews";
import { Worktrees } from "./review/worktrees";
import { ConversationTree } from "./tree";
import { confirm, notify, output, register } from "./workbench";

let running: Brood | undefined;

export function activate(context: vscode.ExtensionContext): void {
  const { extensionUri: extension, workspaceState: memory, secrets } = context;
  const brood = (running = new Brood(context));
  const agents = new Agents(extension, brood.main);
  const chats = new Chats({ extension, brood, agents }, memory);
  const tree = new ConversationTree(brood);
  const treeView = vscode.window.createTreeView("brood.conversations", { treeDataProvider: tree });
  const worktrees = new Worktrees(brood);
  const refresh = () => {
    tree.refresh();
    worktrees.refresh();
    agents.refresh();
  };
  const restartSoon = () => {
    if (!brood.main.restartWhenIdle())
      void notify("Information", "Brood will take up the change when its running work ends.");
  };

  context.subscriptions.push(
    output,
    agents,
    treeView,
    new Reviews(brood, worktrees, memory),
    vscode.window.createTreeView("brood.worktrees", { treeDataProvider: worktrees }),
    vscode.window.registerWebviewViewProvider(CHAT_VIEW, chats, { webviewOptions: { retainContextWhenHidden: true } }),
    vscode.window.registerWebviewPanelSerializer(CHAT_PANEL, chats),
    vscode.window.registerWebviewPanelSerializer(AGENTS_PANEL, {
      deserializeWebviewPanel: (panel) => {
        agents.adopt(panel);
        return Promise.resolve();
      },
    }),
    vscode.workspace.onDidChangeWorkspaceFolders(refresh),
    vscode.workspace.onDidGrantWorkspaceTrust(restartSoon),
    vscode.workspace.onDidChangeConfiguration((event) => {
      if (event.affectsConfiguration("brood.path")) restartSoon();
    }),
    secrets.onDidChange(restartSoon),
    register(conversationCommands(brood, chats, tree)),
    register({
      "brood.refresh": refresh,
      "brood.agents": () => agents.show(brood.demoOf(chats.current?.id) ? undefined : chats.current?.cwd),
      "brood.connect": () => connectProvider(secrets, brood.main),
      "brood.forgetKey": () => forgetKey(secrets),
      "brood.restart": () => brood.clientOf(chats.current?.id).sidecar.restart(),
      "brood.showLog": () => output.show(),
    }),
  );
  watchAsks(brood, chats, treeView);
  void keepConversations(brood, chats, worktrees, memory);
}

export async function deactivate(): Promise<void> {
  await running?.stop();
}

function conversationCommands(brood: Brood, chats: Chats, tree: ConversationTree) {
  const sessionOf = async (row: ConversationNode | SessionNode): Promise<SessionNode> =>
    "session" in row ? row : { conversation: await brood.open(row), session: row.id };
  return {
    "brood.focus": () => chats.focus(),
    "brood.new": () => chats.startNew(),
    "brood.open": async (row: ConversationNode | SessionNode) => chats.open(await sessionOf(row)),
    "brood.showOlder": () => tree.showMore(),
    "brood.closeChild": closeChild,
    "brood.demo": async () => {
      const conversation = await brood.startDemo();
      await chats.open({ conversation, session: conversation.id });
    },
    "brood.stop": async (row: ConversationNode | SessionNode | undefined = chats.current) => {
      if (!row) return;
      const { conversation, session } = await sessionOf(row);
      await conversation.request("_brood/stop", {
        sessionId: conversation.id,
        id: conversation.address(session).childId,
      });
    },
    "brood.rename": async (row: ConversationNode) => {
      const title = (await vscode.window.showInputBox({ title: "Rename conversation", value: row.title }))?.trim();
      if (!title) return;
      await brood.clientOf(row.id).sidecar.request("session/set_title", { sessionId: row.id, title });
      tree.refresh();
    },
    "brood.delete": async (row: ConversationNode) => {
      const detail =
        "Its history and its subagents' cannot be brought back. Its worktrees stay: `brood worktree list` shows them.";
      if (!(await confirm(`Delete "${row.title}"?`, detail, "Delete"))) return;
      await brood.clientOf(row.id).delete(row.id);
      tree.refresh();
    },
  };
}
