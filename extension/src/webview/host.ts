// The webview's only way out: calls to the extension host, and the state that VS Code keeps for it.
import type { Actions, Saved, ToHost, ToWebview } from "../shared/bridge";
import { Signal } from "../shared/signal";

declare function acquireVsCodeApi(): {
  postMessage(message: ToHost): void;
  getState(): Saved | undefined;
  setState(state: Saved): void;
};

const vscode = acquireVsCodeApi();
const waiting = new Map<number, { resolve: (value: never) => void; reject: (error: Error) => void }>();
let lastId = 0;

export const messages = new Signal<ToWebview>();

window.addEventListener("message", ({ data }: MessageEvent<ToWebview>) => {
  if (data.type !== "result") {
    messages.fire(data);
    return;
  }
  if (data.error === undefined) waiting.get(data.id)?.resolve(data.value as never);
  else waiting.get(data.id)?.reject(new Error(data.error));
  waiting.delete(data.id);
});

export function call<A extends keyof Actions>(
  action: A,
  ...args: Parameters<Actions[A]>
): Promise<Awaited<ReturnType<Actions[A]>>> {
  return new Promise((resolve, reject) => {
    waiting.set(++lastId, { resolve, reject });
    vscode.postMessage({ id: lastId, action, args });
  });
}

/** The host has already shown a failed call to the person. */
export function shownByHost(): undefined {
  return undefined;
}

/** A call whose outcome the page does not need. */
export function act<A extends keyof Actions>(action: A, ...args: Parameters<Actions[A]>): void {
  call(action, ...args).catch(shownByHost);
}

export function saved(): Saved {
  return vscode.getState() ?? {};
}

export function save(more: Saved): void {
  vscode.setState({ ...saved(), ...more });
}
