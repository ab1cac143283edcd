// A copy of one conversation, kept current by the sidecar's pushes. It decides nothing.
import type { SessionUpdate } from "@agentclientprotocol/sdk";
import type { Ask, Card, DraftID, State, UpdateMeta } from "../../protocol.gen";
import type { Answer, Parts } from "../../shared/bridge";
import { Signal } from "../../shared/signal";
import { metaOf, type Request } from "./sidecar";

export interface Draft {
  id: DraftID;
  reasoning: string;
  text: string;
}

function sameDraft(a: DraftID, b: DraftID | undefined): boolean {
  return a.index === b?.index && a.attempt === b.attempt;
}

/** Values are replaced and never edited, so a reader finds what changed by comparing references. */
export class Conversation {
  parts: Parts = { asks: [], notices: [], options: [], commands: [] };
  /** The children, in the order they started. */
  readonly cards = new Map<string, Card>();
  readonly drafts = new Map<string, Draft>();
  readonly changed = new Signal();
  /** False from the loss of a sidecar until the next has opened the conversation. */
  attached = false;
  private readonly answerers = new Map<number, (answer: Answer) => void>();

  constructor(
    readonly id: string,
    readonly cwd: string,
    readonly request: Request,
  ) {}

  get title(): string {
    return this.parts.state?.title || "New conversation";
  }

  get isEmpty(): boolean {
    return !this.parts.state?.turn.number && !this.parts.state?.root.entries && this.cards.size === 0;
  }

  /** Whether ending the sidecar would cut something off. */
  get isBusy(): boolean {
    const { state } = this.parts;
    return state !== undefined && !state.owner && (!state.quiet || state.jobs.length > 0);
  }

  card(session: string): Card | undefined {
    return session === this.id ? this.parts.state?.root : this.cards.get(session);
  }

  /** How the `_brood/…` methods name a session. */
  address(session: string): { sessionId: string; childId?: string } {
    return { sessionId: this.id, childId: session === this.id ? undefined : session };
  }

  set(parts: Partial<Parts>): void {
    this.parts = { ...this.parts, ...parts };
    this.changed.fire();
  }

  onState(state: State): void {
    this.settleDraft(state.root);
    const left = (this.parts.state?.asks ?? []).filter((id) => !state.asks.includes(id));
    for (const id of left) this.answer(id, "declined");
    this.set({ state });
  }

  onUpdate(session: string, update: SessionUpdate): void {
    const { card, draft } = (metaOf(update) ?? {}) as UpdateMeta;
    switch (update.sessionUpdate) {
      case "subagent_update":
        if (!card) return;
        this.cards.set(card.id, card);
        this.settleDraft(card);
        break;
      case "agent_message_chunk":
      case "agent_thought_chunk":
        if (!draft || update.content.type !== "text") return;
        this.append(
          session,
          draft,
          update.sessionUpdate === "agent_message_chunk" ? "text" : "reasoning",
          update.content.text,
        );
        break;
      case "config_option_update":
        this.parts = { ...this.parts, options: update.configOptions };
        break;
      case "available_commands_update":
        this.parts = { ...this.parts, commands: update.availableCommands };
        break;
      case "notice": {
        const text = [update.title, update.description].filter(Boolean).join("\n");
        const others = this.parts.notices.filter((notice) => notice.text !== text);
        this.parts = {
          ...this.parts,
          notices: [...others, { sessionId: session, text, isError: update.severity === "error" }],
        };
        break;
      }
      default:
        return;
    }
    this.changed.fire();
  }

  /** Resolves with the person's answer, or as declined once the ask is withdrawn. */
  onAsk(ask: Ask): Promise<Answer> {
    return new Promise((resolve) => {
      this.answerers.set(ask.id, resolve);
      this.set({ asks: [...this.parts.asks.filter(({ id }) => id !== ask.id), ask].sort((a, b) => a.id - b.id) });
    });
  }

  answer(id: number, answer: Answer): void {
    this.answerers.get(id)?.(answer);
    if (this.answerers.delete(id)) this.set({ asks: this.parts.asks.filter((ask) => ask.id !== id) });
  }

  /** Forgets what lived only in a sidecar that is gone. The rest stays in view until the next one replaces it. */
  detach(): void {
    this.attached = false;
    this.drafts.clear();
    this.answerers.clear();
    this.set({ asks: [], state: this.parts.state && { ...this.parts.state, asks: [] } });
  }

  private append(session: string, id: DraftID, field: "text" | "reasoning", more: string): void {
    const known = this.drafts.get(session);
    const draft = known && sameDraft(known.id, id) ? known : { id, reasoning: "", text: "" };
    this.drafts.set(session, { ...draft, [field]: draft[field] + more });
  }

  private settleDraft(card: Card): void {
    const draft = this.drafts.get(card.id);
    if (draft && !sameDraft(draft.id, card.draft)) this.drafts.delete(card.id);
  }
}
