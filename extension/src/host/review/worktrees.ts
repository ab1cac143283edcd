// The Worktrees view: the retained worktrees of the open conversations, and their changed files.
import path from "node:path";
import * as vscode from "vscode";
import type { Worktree, WorktreeChange, WorktreeState } from "../../protocol.gen";
import { count, inert } from "../../shared/format";
import { Signal } from "../../shared/signal";
import type { Brood } from "../brood";
import type { Conversation } from "../client/conversation";
import type { FileNode, SessionNode } from "../nodes";
import { coalesced } from "../workbench";

const states: Record<WorktreeState, { label: string; icon: string }> = {
  running: { label: "In progress", icon: "loading~spin" },
  ready: { label: "Ready for review", icon: "git-pull-request" },
  reviewed: { label: "Reviewed", icon: "git-merge" },
  dirty: { label: "Has uncommitted edits", icon: "warning" },
  missing: { label: "Folder is missing", icon: "warning" },
};

export function describeChange(file: WorktreeChange): string {
  const lines = file.binary ? "binary" : `+${file.added} −${file.deleted}`;
  const status = file.oldPath ? `from ${file.oldPath}` : file.status === "modified" ? "" : file.status;
  const mode = file.oldMode && file.mode && file.oldMode !== file.mode ? `mode ${file.oldMode} → ${file.mode}` : "";
  return [status, mode, lines].filter(Boolean).join(" · ");
}

export class Worktrees implements vscode.TreeDataProvider<SessionNode | FileNode> {
  readonly changed = new Signal();
  private readonly redraw = new vscode.EventEmitter<undefined>();
  readonly onDidChangeTreeData = this.redraw.event;
  private readonly lists = new Map<Conversation, Worktree[]>();
  private drawn = "";
  private readonly stale = new Set<Conversation>();

  constructor(private readonly brood: Brood) {
    brood.worktreesChanged.on((conversation) => this.refresh(conversation));
    brood.changed.on(() => {
      for (const conversation of this.lists.keys()) if (brood.find(conversation.id) !== conversation) this.fetch();
    });
  }

  all(): SessionNode[] {
    return [...this.lists].flatMap(([conversation, list]) => list.map(({ id }) => ({ conversation, session: id })));
  }

  get({ conversation, session }: SessionNode): Worktree | undefined {
    return this.lists.get(conversation)?.find(({ id }) => id === session);
  }

  isKnownEmpty(conversation: Conversation): boolean {
    return !this.stale.has(conversation) && !this.lists.get(conversation)?.length;
  }

  refresh(conversation?: Conversation): void {
    for (const each of conversation ? [conversation] : this.brood.conversations) this.stale.add(each);
    this.fetch();
  }

  private readonly fetch = coalesced(async () => {
    const isOpen = (conversation: Conversation) => this.brood.find(conversation.id) === conversation;
    for (const conversation of this.lists.keys()) if (!isOpen(conversation)) this.lists.delete(conversation);
    try {
      for (const conversation of [...this.stale]) {
        this.stale.delete(conversation);
        if (!isOpen(conversation) || !conversation.attached) continue;
        const { worktrees } = await conversation.request("_brood/worktree/list", { sessionId: conversation.id });
        this.lists.set(conversation, worktrees);
      }
    } finally {
      // A redraw drops the click that is on its way to a row.
      const shown = JSON.stringify([...this.lists.values()]);
      if (shown !== this.drawn) this.redraw.fire(undefined);
      this.drawn = shown;
      this.changed.fire();
    }
  }, 100);

  getChildren(row?: SessionNode | FileNode): (SessionNode | FileNode)[] {
    if (!row) return this.all();
    return "file" in row ? [] : (this.get(row)?.files ?? []).map((file) => ({ ...row, file }));
  }

  getTreeItem(row: SessionNode | FileNode): vscode.TreeItem {
    if ("file" in row) return fileItem(row);
    const worktree = this.get(row);
    if (!worktree) return {};
    const { label, icon } = states[worktree.state];
    const size = `${count(worktree.files.length, "changed file")}, ${(worktree.bytes / 1e6).toFixed(1)} MB on disk`;
    return {
      id: worktree.id,
      label: inert(worktree.task),
      description: label,
      tooltip: [
        worktree.task,
        `${worktree.branch}, from ${worktree.base.slice(0, 8)}`,
        worktree.path,
        worktree.problem ?? size,
      ].join("\n"),
      accessibilityInformation: { label: `${worktree.task}, ${label}` },
      iconPath: new vscode.ThemeIcon(icon),
      collapsibleState: vscode.TreeItemCollapsibleState.Expanded,
      contextValue: "worktree",
    };
  }
}

function fileItem(row: FileNode): vscode.TreeItem {
  const { dir, base } = path.posix.parse(row.file.path);
  return {
    id: `${row.session}/${row.file.path}`,
    label: inert(base),
    description: inert([dir, describeChange(row.file)].filter(Boolean).join(" · ")),
    tooltip: row.file.path,
    // Only for its icon. A `file:` address would bring the decorations of the person's own copy.
    resourceUri: vscode.Uri.from({ scheme: "brood-name", path: `/${row.file.path}` }),
    contextValue: "file",
    command: { command: "brood.reviewFile", title: "Open Changes", arguments: [row] },
  };
}
