// The catalog in the editor: the Agents page, the Problems view, and the names that `@` completes.
import * as vscode from "vscode";
import type { Agent } from "../protocol.gen";
import type { AgentsActions } from "../shared/bridge";
import { Signal } from "../shared/signal";
import type { Client } from "./client/client";
import { showDiagnostics } from "./problems";
import { mount, post } from "./webview";
import { coalesced, execute, folderParams, folders, openLink } from "./workbench";

export const AGENTS_PANEL = "brood.agents";

export class Agents implements vscode.Disposable {
  /** Undefined until the sidecar has said. */
  hasProvider?: boolean;
  readonly changed = new Signal();
  private readonly byFolder = new Map<string, Agent[]>();
  private readonly problems = vscode.languages.createDiagnosticCollection("brood");
  private panel?: vscode.WebviewPanel;

  constructor(
    private readonly extension: vscode.Uri,
    private readonly client: Client,
  ) {
    client.catalogChanged.on(this.refresh);
  }

  readonly refresh = coalesced(async () => {
    const { request } = this.client.sidecar;
    const catalogs = await Promise.all(
      folders().map(async (cwd) => ({ cwd, ...(await request("_brood/agents/list", folderParams(cwd))) })),
    );
    for (const { cwd, agents } of catalogs) this.byFolder.set(cwd, agents);
    showDiagnostics(
      this.problems,
      catalogs.flatMap(({ diagnostics }) => diagnostics),
    );
    const { providers } = await request("_brood/models", folderParams());
    this.hasProvider = providers.some(({ connected }) => connected);
    this.changed.fire();
    if (this.panel) post(this.panel.webview, { type: "catalogChanged" });
  }, 0);

  /** The agents that a message in this folder can name. */
  reachable(cwd: string): Agent[] {
    return (this.byFolder.get(cwd) ?? []).filter(({ settings }) => !settings.disabled);
  }

  show(cwd: string | undefined): void {
    if (this.panel) this.panel.reveal();
    else this.adopt(vscode.window.createWebviewPanel(AGENTS_PANEL, "Brood Agents", vscode.ViewColumn.Active), cwd);
  }

  adopt(panel: vscode.WebviewPanel, cwd = folderParams().cwd): void {
    const { request } = this.client.sidecar;
    const actions: AgentsActions = {
      catalog: async () => ({
        ...(await request("_brood/agents/list", folderParams(cwd))),
        ...(await request("_brood/models", folderParams(cwd))),
      }),
      configureAgent: async (name, settings) => {
        await request("_brood/agents/configure", { ...folderParams(cwd), name, settings });
        this.refresh();
      },
      openLink: (link) => openLink(link, cwd),
      showProblems: () => execute("workbench.actions.view.problems"),
    };
    this.panel = panel;
    panel.iconPath = vscode.Uri.joinPath(this.extension, "media/brood.svg");
    const mounted = mount(panel.webview, this.extension, "agents", actions);
    panel.onDidDispose(() => {
      mounted.dispose();
      this.panel = undefined;
    });
  }

  dispose(): void {
    this.problems.dispose();
  }
}
