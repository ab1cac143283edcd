// One sidecar and the conversations that are open in it.
import type { CreateElicitationResponse, RequestPermissionResponse } from "@agentclientprotocol/sdk";
import { errorCodes } from "../../protocol.gen";
import type { AnswerMeta, AskMeta, OpenMeta, ToolCallParams, ToolCallResult } from "../../protocol.gen";
import type { Answer } from "../../shared/bridge";
import { errorText } from "../../shared/format";
import { Signal } from "../../shared/signal";
import { Conversation } from "./conversation";
import { hasCode, metaOf, Sidecar, type Handlers, type Launch } from "./sidecar";

/** What the editor brings to a sidecar. */
export interface Editor {
  launch: () => Promise<Launch>;
  openMeta: () => OpenMeta;
  callTool: (call: ToolCallParams) => Promise<ToolCallResult>;
  log: (line: string) => void;
}

function permissionResponse(answer: Answer): RequestPermissionResponse {
  if (answer === "declined" || !("option" in answer)) return { outcome: { outcome: "cancelled" } };
  const brood: AnswerMeta = { feedback: answer.feedback };
  return { outcome: { outcome: "selected", optionId: answer.option }, _meta: { brood } };
}

function questionsResponse(answer: Answer): CreateElicitationResponse {
  return answer !== "declined" && "fields" in answer
    ? { action: "accept", content: answer.fields }
    : { action: "decline" };
}

export class Client {
  readonly sidecar: Sidecar;
  readonly conversations = new Map<string, Conversation>();
  /** Fires when a conversation changes, opens or leaves. */
  readonly changed = new Signal();
  readonly worktreesChanged = new Signal<Conversation>();
  readonly catalogChanged = new Signal();
  private readonly opening = new Map<string, Promise<void>>();
  /** A conversation that is opened again must not be overtaken by its own closing. */
  private closing = Promise.resolve();
  private restartWanted = false;

  constructor(private readonly editor: Editor) {
    this.sidecar = new Sidecar(editor.launch, this.handlers(), editor.log);
    this.sidecar.changed.on(() => this.onStatus());
    this.changed.on(() => this.restartIfIdle());
  }

  async create(cwd: string): Promise<Conversation> {
    const answer = await this.sidecar.request("session/new", this.openParams(cwd));
    const conversation = this.add(answer.sessionId, cwd);
    conversation.attached = true;
    conversation.set({ options: answer.configOptions ?? [] });
    return conversation;
  }

  async open(id: string, cwd: string): Promise<Conversation> {
    const conversation = this.conversations.get(id) ?? this.add(id, cwd);
    if (!conversation.attached) await this.attach(conversation);
    return conversation;
  }

  /** Lets go of a conversation, so that another window or the command line can have it. */
  async release(conversation: Conversation): Promise<void> {
    this.drop(conversation.id);
    const closed = this.sidecar.request("session/close", { sessionId: conversation.id });
    this.closing = Promise.allSettled([this.closing, closed]).then(() => undefined);
    await closed;
  }

  async delete(id: string): Promise<void> {
    await this.sidecar.request("session/delete", { sessionId: id });
    this.drop(id);
  }

  /** Keys and trust reach a sidecar as it starts. Returns false if the restart has to wait for running work. */
  restartWhenIdle(): boolean {
    this.restartWanted = this.sidecar.status.kind !== "idle";
    return this.restartIfIdle();
  }

  private restartIfIdle(): boolean {
    if (!this.restartWanted) return true;
    if ([...this.conversations.values()].some((conversation) => conversation.isBusy)) return false;
    this.restartWanted = false;
    this.sidecar.restart().catch(this.logError);
    return true;
  }

  private readonly logError = (error: unknown) => this.editor.log(errorText(error));

  private openParams(cwd: string) {
    return { cwd, mcpServers: [], _meta: { brood: this.editor.openMeta() } };
  }

  private add(id: string, cwd: string): Conversation {
    const conversation = new Conversation(id, cwd, this.sidecar.request);
    this.conversations.set(id, conversation);
    conversation.changed.on(() => this.changed.fire());
    return conversation;
  }

  private drop(id: string): void {
    this.conversations.delete(id);
    this.changed.fire();
  }

  private attach(conversation: Conversation): Promise<void> {
    let opening = this.opening.get(conversation.id);
    if (!opening) {
      opening = this.resume(conversation).finally(() => this.opening.delete(conversation.id));
      this.opening.set(conversation.id, opening);
    }
    return opening;
  }

  private async resume(conversation: Conversation): Promise<void> {
    await this.closing;
    try {
      const answer = await this.sidecar.request("session/resume", {
        sessionId: conversation.id,
        ...this.openParams(conversation.cwd),
      });
      conversation.attached = true;
      conversation.set({ options: answer.configOptions ?? [] });
      this.worktreesChanged.fire(conversation);
    } catch (error) {
      const isGone = hasCode(error, errorCodes.notFound);
      if (isGone || !conversation.parts.state) this.drop(conversation.id);
      else conversation.set({ notices: [{ sessionId: conversation.id, text: errorText(error), isError: true }] });
      throw error;
    }
  }

  private onStatus(): void {
    for (const conversation of this.conversations.values()) {
      if (this.sidecar.status.kind === "up") this.attach(conversation).catch(this.logError);
      else conversation.detach();
    }
    this.changed.fire();
    if (this.sidecar.status.kind === "up") this.catalogChanged.fire();
  }

  private holderOf(session: string): Conversation | undefined {
    return this.conversations.get(session) ?? [...this.conversations.values()].find(({ cards }) => cards.has(session));
  }

  private async ask(params: { _meta?: Record<string, unknown> | null }): Promise<Answer> {
    const { ask } = metaOf(params) as AskMeta;
    return (await this.conversations.get(ask.conversationId)?.onAsk(ask)) ?? "declined";
  }

  private handlers(): Handlers {
    return {
      notifications: {
        "session/update": ({ sessionId, update }) => this.holderOf(sessionId)?.onUpdate(sessionId, update),
        "_brood/state": ({ sessionId, state }) => this.conversations.get(sessionId)?.onState(state),
        "_brood/agents/changed": () => this.catalogChanged.fire(),
        "_brood/worktree/changed": ({ sessionId }) => {
          const conversation = this.conversations.get(sessionId);
          if (conversation) this.worktreesChanged.fire(conversation);
        },
      },
      requests: {
        "session/request_permission": async (params) => permissionResponse(await this.ask(params)),
        "elicitation/create": async (params) => questionsResponse(await this.ask(params)),
        "_brood/tool/call": this.editor.callTool,
      },
    };
  }
}
