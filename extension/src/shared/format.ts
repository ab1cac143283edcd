// How figures and names read, the same in the chat, the trees and the notifications.

export function count(n: number, noun: string): string {
  return `${n} ${noun}${n === 1 ? "" : "s"}`;
}

const compact = new Intl.NumberFormat("en", { notation: "compact" });

export function tokens(n: number): string {
  return compact.format(n).replace("K", "k");
}

export function dollars(cost: number): string {
  return cost > 0 && cost < 0.005 ? "<$0.01" : `$${cost.toFixed(2)}`;
}

export function duration(ms: number): string {
  const seconds = Math.max(0, Math.floor(ms / 1000));
  if (seconds < 60) return `${seconds}s`;
  const minutes = Math.floor(seconds / 60);
  return minutes < 60 ? `${minutes}m ${seconds % 60}s` : `${Math.floor(minutes / 60)}h ${minutes % 60}m`;
}

export function ago(ms: number): string {
  const minutes = Math.floor(ms / 60_000);
  if (minutes < 1) return "now";
  if (minutes < 60) return `${minutes}m`;
  return minutes < 24 * 60 ? `${Math.floor(minutes / 60)}h` : `${Math.floor(minutes / (24 * 60))}d`;
}

/** A path as seen from a folder, when it lies inside it. */
export function relative(file: string, folder: string): string {
  const inside = folder !== "" && file.startsWith(folder) && /[\\/]/.test(file.charAt(folder.length));
  return inside ? file.slice(folder.length + 1) : file;
}

/**
 * Text for VS Code's own notifications and labels, which turn `[text](command:…)` into a link and `$(name)` into
 * an icon. A zero-width space breaks both forms and leaves the look alone.
 */
export function inert(text: string): string {
  return text.replace(/(\]|\$)\(/g, "$1\u200b(");
}

export function errorText(error: unknown): string {
  return error instanceof Error ? error.message : String(error);
}
