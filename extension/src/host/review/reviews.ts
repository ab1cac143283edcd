// Reviewing a worktree, and what follows a review. The sidecar checks everything; this only asks and shows.
import * as vscode from "vscode";
import { errorCodes, type Worktree, type WorktreeRefusal } from "../../protocol.gen";
import { count, inert } from "../../shared/format";
import type { Brood } from "../brood";
import { hasCode } from "../client/sidecar";
import type { FileNode, SessionNode } from "../nodes";
import { confirm, notify, register, setContext } from "../workbench";
import { Comments } from "./comments";
import { changeOf, provideDocuments, REVIEW_SCHEME, sideOf, sidesOf } from "./documents";
import { describeChange, type Worktrees } from "./worktrees";

const SEEN = "reviews.1";
const MAX_NAMED = 20;

/** The diff that the person last opened. Only that is ever integrated or applied. */
interface Seen {
  tab: string;
  approval?: { reviewedCommit: string; diffSha256: string };
}

function refusalOf(error: unknown): WorktreeRefusal | undefined {
  return hasCode(error, errorCodes.refused) ? (error.data as WorktreeRefusal | undefined) : undefined;
}

export class Reviews implements vscode.Disposable {
  private readonly comments: Comments;
  private readonly seen: Map<string, Seen>;
  private readonly subscriptions: vscode.Disposable;

  constructor(
    private readonly brood: Brood,
    private readonly worktrees: Worktrees,
    private readonly memory: vscode.Memento,
  ) {
    this.comments = new Comments(memory);
    this.seen = new Map(memory.get<[string, Seen][]>(SEEN, []));
    const markTab = () => setContext("brood.inReview", this.inActiveTab() !== undefined);
    this.subscriptions = vscode.Disposable.from(
      this.comments,
      provideDocuments(brood),
      register(this.commands()),
      vscode.window.tabGroups.onDidChangeTabs(markTab),
      vscode.window.tabGroups.onDidChangeTabGroups(markTab),
      worktrees.changed.on(markTab),
    );
  }

  dispose(): void {
    this.subscriptions.dispose();
  }

  private commands() {
    /** A command comes from a row, from the review's tab or a comment in it, or from the palette with nothing chosen. */
    const on =
      (act: (node: SessionNode) => unknown) => async (given?: SessionNode | vscode.Uri | vscode.CommentThread) => {
        const node = given && "session" in given ? given : (this.inActiveTab() ?? (await this.pick()));
        if (node) await this.showingRefusal(node, act);
      };
    return {
      "brood.review": on((node) => this.review(node)),
      "brood.integrate": on((node) => this.integrate(node)),
      "brood.apply": on((node) => this.apply(node)),
      "brood.discard": on((node) => this.discard(node)),
      "brood.sendComments": on((node) => this.sendComments(node)),
      "brood.openTerminal": on((node) => this.openTerminal(node)),
      "brood.reviewFile": (node: FileNode) => this.reviewFile(node),
      "brood.addComment": (reply: vscode.CommentReply) => this.comments.add(reply),
      "brood.comment": () => this.comments.addAtCursor(),
      "brood.deleteComment": (thread: vscode.CommentThread) => this.comments.remove(thread),
      "brood.addAndSendComments": async (reply: vscode.CommentReply) => {
        this.comments.add(reply);
        const { conversation, worktree } = sideOf(reply.thread.uri);
        await this.sendComments({ conversation: await this.brood.open(conversation), session: worktree });
      },
    };
  }

  private async review(node: SessionNode): Promise<void> {
    const { conversation, session } = node;
    const params = { sessionId: conversation.id, id: session };
    // Work that is not committed yet can be looked at, but not approved.
    const review = await conversation.request("_brood/worktree/review", params).catch((error: unknown) => {
      const reason = refusalOf(error)?.reason;
      if (reason === "in_use" || reason === "dirty_child") return undefined;
      throw error;
    });
    const { files } = review ?? (await conversation.request("_brood/worktree/changes", params));
    const task = conversation.card(session)?.title ?? "";
    if (files.length === 0) {
      void notify("Information", `"${task}" has changed no files.`);
      return;
    }
    // A tab's commands find its worktree by the title, and two tasks may have one name or begin alike.
    const tab = inert(
      review
        ? `Review: ${task} @${review.reviewedCommit.slice(0, 7)}`
        : `Changes so far: ${task} #${session.slice(0, 7)}`,
    );
    const version = review?.reviewedCommit ?? String(Date.now());
    await this.closeTabs(session);
    this.remember(session, {
      tab,
      approval: review && { reviewedCommit: review.reviewedCommit, diffSha256: review.diffSha256 },
    });
    const changes = files.map((file) => changeOf(file, sidesOf({ ...node, file }, version)));
    await vscode.commands.executeCommand("vscode.changes", tab, changes);
    // It opens as a preview, which the next click on a file would replace.
    await vscode.commands.executeCommand("workbench.action.keepEditor");
    this.worktrees.refresh(conversation);
  }

  private async reviewFile(node: FileNode): Promise<void> {
    const reviewed = this.worktrees.get(node)?.state === "reviewed" ? this.seen.get(node.session)?.approval : undefined;
    const sides = sidesOf(node, reviewed?.reviewedCommit ?? String(Date.now()));
    await vscode.commands.executeCommand(
      "vscode.diff",
      sides.old,
      sides.new,
      inert(`${node.file.path} (${this.need(node).task})`),
    );
  }

  /** The request for the review that the person has seen. Without one, it opens the review and returns nothing. */
  private async approved(node: SessionNode) {
    const approval = this.seen.get(node.session)?.approval;
    if (approval) return { sessionId: node.conversation.id, id: node.session, ...approval };
    await this.review(node);
    const reviewable = this.seen.get(node.session)?.approval;
    const text = reviewable
      ? "Look over these changes first, then choose the action again."
      : "This work is not committed yet. Wait for its run to end, or commit what was edited in its folder.";
    void notify("Information", text);
    return undefined;
  }

  private async integrate(node: SessionNode): Promise<void> {
    const params = await this.approved(node);
    if (!params) return;
    const unsent = this.comments.on(node.session).length;
    if (
      unsent > 0 &&
      !(await confirm(`Integrate without sending ${count(unsent, "comment")}?`, "They will be dropped.", "Integrate"))
    )
      return;
    const { commit, into, files, note = "" } = await node.conversation.request("_brood/worktree/integrate", params);
    await this.forget(node);
    void notify("Information", `Merged ${count(files.length, "file")} into ${into} as ${commit.slice(0, 7)}. ${note}`);
  }

  private async apply(node: SessionNode | FileNode): Promise<void> {
    const params = await this.approved(node);
    if (!params) return;
    const items = this.need(node).files.map((file) => ({
      label: inert(file.path),
      description: inert(describeChange(file)),
      file,
    }));
    const options = { title: "Apply to your working tree, uncommitted", canPickMany: true } as const;
    const chosen = "file" in node ? [node] : await vscode.window.showQuickPick(items, options);
    if (!chosen?.length) return;
    const { files } = await node.conversation.request("_brood/worktree/apply", {
      ...params,
      paths: chosen.map(({ file }) => file.path),
    });
    void notify("Information", `Applied ${count(files.length, "file")} to your working tree.`);
  }

  private async discard(node: SessionNode): Promise<void> {
    const detail = "Its folder and branch are removed. Its last commit stays reachable under a ref.";
    if (!(await confirm(`Discard the worktree of "${this.need(node).task}"?`, detail, "Discard"))) return;
    const { ref, note = "" } = await node.conversation.request("_brood/worktree/discard", {
      sessionId: node.conversation.id,
      id: node.session,
    });
    await this.forget(node);
    void notify("Information", `Discarded. Its last commit is at ${ref}. ${note}`);
  }

  private async sendComments(node: SessionNode): Promise<void> {
    const sent = await this.comments.send(node);
    vscode.window.setStatusBarMessage(`Sent ${count(sent, "comment")} to the subagent`, 5000);
    await this.closeTabs(node.session);
    await vscode.commands.executeCommand("brood.open", node);
  }

  private openTerminal(node: SessionNode): void {
    const { task, path } = this.need(node);
    vscode.window.createTerminal({ name: inert(task), cwd: path, iconPath: new vscode.ThemeIcon("git-branch") }).show();
  }

  private async showingRefusal(node: SessionNode, act: (node: SessionNode) => unknown): Promise<void> {
    try {
      await act(node);
    } catch (error) {
      const refusal = refusalOf(error);
      if (!refusal) throw error;
      this.worktrees.refresh(node.conversation);
      const { reason, problem, files = [], remedy } = refusal;
      const named = files
        .slice(0, MAX_NAMED)
        .concat(files.length > MAX_NAMED ? `and ${files.length - MAX_NAMED} more` : []);
      const detail = [named.join("\n"), remedy, "Nothing was changed."].filter(Boolean).join("\n\n");
      const next =
        reason === "stale_review" || reason === "no_review"
          ? ["Review Again"]
          : reason === "conflict"
            ? ["Open Its Chat"]
            : [];
      const chosen = await vscode.window.showWarningMessage(
        problem.replace(/^./, (first) => first.toUpperCase()),
        { modal: true, detail },
        ...next,
      );
      if (chosen) await vscode.commands.executeCommand(reason === "conflict" ? "brood.open" : "brood.review", node);
    }
  }

  private need(node: SessionNode): Worktree {
    const worktree = this.worktrees.get(node);
    if (!worktree) throw new Error("That worktree is gone: it was integrated or discarded, or nothing in it changed.");
    return worktree;
  }

  private async pick(): Promise<SessionNode | undefined> {
    const items = this.worktrees
      .all()
      .map((node) => ({ label: inert(this.need(node).task), description: this.need(node).branch, node }));
    if (items.length === 0) throw new Error("No open conversation has a worktree.");
    return (await vscode.window.showQuickPick(items, { title: "Which worktree?" }))?.node;
  }

  private shows(tab: vscode.Tab, worktree: string): boolean {
    if (tab.input instanceof vscode.TabInputTextDiff) {
      return tab.input.modified.scheme === REVIEW_SCHEME && sideOf(tab.input.modified).worktree === worktree;
    }
    // The stable API tells nothing of a multi-file diff but its label, which begins with the title that it was given.
    const title = this.seen.get(worktree)?.tab;
    return title !== undefined && tab.label.startsWith(title);
  }

  private inActiveTab(): SessionNode | undefined {
    const tab = vscode.window.tabGroups.activeTabGroup.activeTab;
    return tab && this.worktrees.all().find(({ session }) => this.shows(tab, session));
  }

  private async closeTabs(worktree: string): Promise<void> {
    const { tabGroups } = vscode.window;
    await tabGroups.close(tabGroups.all.flatMap(({ tabs }) => tabs).filter((tab) => this.shows(tab, worktree)));
  }

  private async forget({ conversation, session }: SessionNode): Promise<void> {
    await this.closeTabs(session);
    this.comments.remove(...this.comments.on(session));
    this.remember(session, undefined);
    this.worktrees.refresh(conversation);
  }

  private remember(worktree: string, seen: Seen | undefined): void {
    if (seen) this.seen.set(worktree, seen);
    else this.seen.delete(worktree);
    void this.memory.update(SEEN, [...this.seen]);
  }
}
