// Keeps one chat's webview level with one session, in few messages and small ones.
import { setTimeout as sleep } from "node:timers/promises";
import type { Card, Entry } from "../../protocol.gen";
import type { Parts, Patch } from "../../shared/bridge";
import type { Conversation, Draft } from "./conversation";

/** Small enough that drawing a page never holds up typing. */
export const PAGE = 20;
/** A chat that is further behind than this jumps to the end. */
export const MAX_BEHIND = 10 * PAGE;
const FRAME_MS = 33;

export interface Reader {
  post(patch: Patch): void;
  /** A hidden chat is sent nothing, and catches up when it is shown. */
  isVisible(): boolean;
  onError(error: unknown): void;
}

interface Sent {
  /** The entries sent have indexes in [from, to). */
  from: number;
  to: number;
  parts: Partial<Parts>;
  cards: Map<string, Card>;
  draft?: Draft;
}

export class Feed {
  private sent?: Sent;
  private stale = false;
  private flushing = false;
  private disposed = false;
  private paging?: Promise<void>;
  private readonly subscription;

  constructor(
    readonly conversation: Conversation,
    readonly session: string,
    private readonly reader: Reader,
  ) {
    this.subscription = conversation.changed.on(() => this.refresh());
    this.refresh();
  }

  dispose(): void {
    this.disposed = true;
    this.subscription.dispose();
  }

  refresh(): void {
    this.stale = true;
    if (this.flushing) return;
    this.flushing = true;
    void this.flush();
  }

  /** Sends the page before the oldest that was sent. */
  older(): Promise<void> {
    return (this.paging ??= this.sendOlder().finally(() => (this.paging = undefined)));
  }

  private async sendOlder(): Promise<void> {
    const { sent } = this;
    if (!sent?.from) return;
    const entries = await this.page({ to: sent.from });
    if (this.sent !== sent) return;
    sent.from = entries[0]?.index ?? 0;
    this.post({ entries });
  }

  private async flush(): Promise<void> {
    while (this.stale && !this.disposed && this.reader.isVisible()) {
      this.stale = false;
      try {
        await this.step();
      } catch (error) {
        // A sidecar that died in mid-request is no news: the next one refreshes the feed.
        if (this.conversation.attached) this.reader.onError(error);
      }
      await sleep(FRAME_MS);
    }
    this.flushing = false;
  }

  private async step(): Promise<void> {
    const total = this.conversation.card(this.session)?.entries;
    if (total === undefined) return;
    const patch: Patch = {};
    if (!this.sent || total - this.sent.to > MAX_BEHIND) {
      if (!this.conversation.attached) return;
      patch.entries = total > 0 ? await this.page({ to: total }) : [];
      patch.reset = this.session;
      this.sent = { from: patch.entries[0]?.index ?? 0, to: total, parts: {}, cards: new Map() };
    } else if (this.sent.to < total && this.conversation.attached) {
      patch.entries = await this.page({ from: this.sent.to });
      this.sent.to += patch.entries.length;
      this.stale ||= patch.entries.length > 0 && this.sent.to < total;
    }
    this.post({
      ...patch,
      ...this.changedParts(this.sent),
      ...this.changedCards(this.sent),
      ...this.changedDraft(this.sent),
    });
  }

  private async page(range: { from?: number; to?: number }): Promise<Entry[]> {
    const params = { ...this.conversation.address(this.session), ...range, limit: PAGE };
    return (await this.conversation.request("_brood/transcript", params)).entries;
  }

  private changedParts(sent: Sent): Patch {
    const before = sent.parts;
    sent.parts = this.conversation.parts;
    return Object.fromEntries(
      Object.entries(sent.parts).filter(([name, part]) => before[name as keyof Parts] !== part),
    );
  }

  private changedCards(sent: Sent): Patch {
    const cards = [...this.conversation.cards.values()].filter((card) => sent.cards.get(card.id) !== card);
    for (const card of cards) sent.cards.set(card.id, card);
    return cards.length > 0 ? { cards } : {};
  }

  private changedDraft(sent: Sent): Patch {
    const before = sent.draft;
    const latest = this.conversation.drafts.get(this.session);
    // A reply that was committed stays on screen as a draft until its entry is sent, so it never blinks.
    const total = this.conversation.card(this.session)?.entries ?? 0;
    if (before && sent.to <= before.id.index && before.id.index < total) return {};
    const draft = latest && latest.id.index >= sent.to ? latest : undefined;
    sent.draft = draft;
    if (draft === before) return {};
    if (!draft) return { draft: null };
    const known = before?.id === draft.id ? before : undefined;
    const reasoning = draft.reasoning.slice(known?.reasoning.length);
    return {
      draft: { index: draft.id.index, reasoning, text: draft.text.slice(known?.text.length), continues: !!known },
    };
  }

  private post(patch: Patch): void {
    if (!this.disposed && Object.keys(patch).length > 0) this.reader.post(patch);
  }
}
