// The two sides of a worktree's changed files, as read-only documents.
import * as vscode from "vscode";
import type { WorktreeChange } from "../../protocol.gen";
import type { Brood, Place } from "../brood";
import type { FileNode } from "../nodes";

export const REVIEW_SCHEME = "brood-review";

/** All that it takes to load a side is in its address, so VS Code can bring the tab back after a reload. */
export interface Side {
  conversation: Place;
  worktree: string;
  side: "old" | "new";
  path: string;
  oldPath?: string;
  /** Differs whenever the text may, since VS Code keeps a document for as long as its address is in use. */
  version: string;
}

export function sideOf(uri: vscode.Uri): Side {
  return JSON.parse(uri.query) as Side;
}

/** A file's addresses before and after. */
export function sidesOf(
  { conversation, session, file }: FileNode,
  version: string,
): { old: vscode.Uri; new: vscode.Uri } {
  const address = (side: Side["side"], name: string) => {
    const place = { id: conversation.id, cwd: conversation.cwd };
    const query: Side = {
      conversation: place,
      worktree: session,
      side,
      path: file.path,
      oldPath: file.oldPath,
      version,
    };
    return vscode.Uri.from({ scheme: REVIEW_SCHEME, path: `/${name}`, query: JSON.stringify(query) });
  };
  return { old: address("old", file.oldPath ?? file.path), new: address("new", file.path) };
}

/** A row for `vscode.changes`. An added file has no before, and a deleted one no after. */
export function changeOf(file: WorktreeChange, sides: ReturnType<typeof sidesOf>) {
  return [
    sides.new,
    file.status === "added" ? undefined : sides.old,
    file.status === "deleted" ? undefined : sides.new,
  ];
}

const readOnly = () => {
  throw vscode.FileSystemError.NoPermissions("A review is read-only. Comment on a line to have it changed.");
};

export function provideDocuments(brood: Brood): vscode.Disposable {
  const provider: vscode.FileSystemProvider = {
    async readFile(uri) {
      const { conversation: place, worktree: id, side, path, oldPath } = sideOf(uri);
      const conversation = await brood.open(place);
      const sides = await conversation.request("_brood/worktree/read", { sessionId: place.id, id, path, oldPath });
      const unshown = sides.binary ? "A binary file" : sides.tooLarge ? "A file too large to show" : undefined;
      const text =
        unshown && sides[side] !== null
          ? `${unshown}, ${side === "old" ? "before" : "after"} the change.\n`
          : sides[side];
      return Buffer.from(text ?? "");
    },
    stat: () => ({ type: vscode.FileType.File, ctime: 0, mtime: 0, size: 0 }),
    onDidChangeFile: new vscode.EventEmitter<vscode.FileChangeEvent[]>().event,
    watch: () => new vscode.Disposable(() => undefined),
    readDirectory: () => [],
    createDirectory: readOnly,
    writeFile: readOnly,
    delete: readOnly,
    rename: readOnly,
  };
  return vscode.workspace.registerFileSystemProvider(REVIEW_SCHEME, provider, {
    isReadonly: true,
    isCaseSensitive: true,
  });
}
