import type { Card, CardState, Usage } from "../protocol.gen";
import { dollars } from "./format";

export const looks: Record<CardState, { label: string; icon: string; color: string }> = {
  queued: { label: "Queued", icon: "clock", color: "descriptionForeground" },
  running: { label: "Running", icon: "loading", color: "textLink.foreground" },
  waiting: { label: "Waiting for you", icon: "bell-dot", color: "editorWarning.foreground" },
  done: { label: "Done", icon: "pass", color: "testing.iconPassed" },
  failed: { label: "Failed", icon: "error", color: "errorForeground" },
  stopped: { label: "Stopped", icon: "circle-slash", color: "descriptionForeground" },
};

export function stateLabel(card: Card): string {
  if (card.closed) return "Closed";
  return card.state === "queued" && card.place ? `Queued #${card.place}` : looks[card.state].label;
}

/** The line beneath a card's title. */
export function activity(card: Card): string {
  return card.awaitsAnswer ? "Waiting for its parent's answer" : card.activity || card.agent;
}

/** Whether there is a run to stop. */
export function isActive(card: Card): boolean {
  return card.state === "queued" || card.state === "running" || card.state === "waiting";
}

export function elapsed(card: Card, now: number): number {
  return card.elapsedMs + (card.since ? now - Date.parse(card.since) : 0);
}

export function inputTokens(usage: Usage): number {
  return usage.uncached + usage.cacheRead + usage.cacheWrite;
}

/** The share of input tokens that were read from the cache, in whole percent. */
export function cacheShare(usage: Usage): number {
  return Math.floor((100 * usage.cacheRead) / (inputTokens(usage) || 1));
}

/** A cost that leaves out requests of unknown price says so. */
export function cost(usage: Usage): string {
  if (!usage.unpriced) return dollars(usage.cost);
  return usage.cost > 0 ? `${dollars(usage.cost)}+` : "cost unknown";
}

/** A model's id without its provider. */
export function modelName(model: string): string {
  return model.slice(model.indexOf("/") + 1);
}
