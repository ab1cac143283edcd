import { useLayoutEffect, useRef, useState } from "preact/hooks";
import type { Unread } from "../../protocol.gen";
import type { Surroundings } from "../../shared/bridge";
import { Signal } from "../../shared/signal";
import { messages, save } from "../host";
import { emptyModel, patched, type Model } from "./model";

let model = emptyModel();
let surroundings: Surroundings = {};
const changed = new Signal();

/** Fires when the person sends a message. */
export const sent = new Signal();
/** Carries a message that was taken back, for the composer. */
export const recalled = new Signal<Unread>();

messages.on((message) => {
  if (message.type === "surroundings") surroundings = message.surroundings;
  if (message.type === "patch") {
    model = patched(model, message.patch);
    const { state, session } = model;
    if (message.patch.reset && state) save({ conversation: { id: state.root.id, cwd: state.settings.cwd }, session });
  }
  changed.fire();
});

/** Reads from the chat. The component is drawn again only when what it read is no longer the same value. */
export function useChat<T>(read: (model: Model, surroundings: Surroundings) => T): T {
  const [, redraw] = useState(0);
  const value = read(model, surroundings);
  const latest = useRef({ read, value });
  latest.current = { read, value };
  useLayoutEffect(() => {
    const check = () => {
      if (latest.current.read(model, surroundings) !== latest.current.value) redraw((n) => n + 1);
    };
    return changed.on(check).dispose;
  }, []);
  return value;
}
