// This window's sidecars: the real one, and the demo's while the person tries it.
import * as vscode from "vscode";
import type { Demo } from "../protocol.gen";
import { Signal } from "../shared/signal";
import { Client } from "./client/client";
import type { Conversation } from "./client/conversation";
import type { Launch } from "./client/sidecar";
import { storedKeys } from "./keys";
import { diagnosticsTool, readDiagnostics } from "./problems";
import { log } from "./workbench";

/** Enough to open a conversation again after a reload. */
export interface Place {
  id: string;
  cwd: string;
}

export class Brood {
  /** Fires when any conversation or sidecar changes. */
  readonly changed = new Signal();
  readonly worktreesChanged = new Signal<Conversation>();
  readonly main: Client;
  private demo?: Client;

  constructor(private readonly context: vscode.ExtensionContext) {
    this.main = this.client(["serve"]);
  }

  get conversations(): Conversation[] {
    return [...(this.demo?.conversations.values() ?? []), ...this.main.conversations.values()];
  }

  find(id: string): Conversation | undefined {
    return this.clientOf(id).conversations.get(id);
  }

  open({ id, cwd }: Place): Promise<Conversation> {
    return this.clientOf(id).open(id, cwd);
  }

  clientOf(id: string | undefined): Client {
    return id !== undefined && this.demo?.conversations.has(id) ? this.demo : this.main;
  }

  demoOf(id: string | undefined): Demo | undefined {
    const { status } = this.clientOf(id).sidecar;
    return status.kind === "up" ? status.meta.demo : undefined;
  }

  /** Starts the demo afresh: its script expects an untouched scratch repository. */
  async startDemo(): Promise<Conversation> {
    await this.demo?.sidecar.stop();
    const client = (this.demo = this.client(["serve", "--demo"]));
    await client.sidecar.start();
    const { status } = client.sidecar;
    if (status.kind !== "up" || !status.meta.demo) throw new Error("This build of Brood has no demo.");
    return client.create(status.meta.demo.cwd);
  }

  async stop(): Promise<void> {
    await Promise.all([this.main.sidecar.stop(), this.demo?.sidecar.stop()]);
  }

  private client(args: string[]): Client {
    const client = new Client({
      launch: () => this.launch(args),
      openMeta: () => ({
        trust: vscode.workspace.isTrusted,
        restricted: !vscode.workspace.isTrusted,
        tools: [diagnosticsTool],
      }),
      callTool: (call) => readDiagnostics(call.input, this.find(call.sessionId)?.card(call.callerId)?.cwd ?? ""),
      log,
    });
    client.changed.on(() => this.changed.fire());
    client.worktreesChanged.on((conversation) => this.worktreesChanged.fire(conversation));
    return client;
  }

  private async launch(args: string[]): Promise<Launch> {
    const bundled = this.context.asAbsolutePath(process.platform === "win32" ? "bin/brood.exe" : "bin/brood");
    const command = vscode.workspace.getConfiguration("brood").get<string>("path") || bundled;
    // Electron sets this for the extension host. In an agent's commands it would break every Electron program.
    const env = { ...process.env, ELECTRON_RUN_AS_NODE: undefined, ...(await storedKeys(this.context.secrets)) };
    return { command, args, env };
  }
}
