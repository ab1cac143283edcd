import { useEffect, useLayoutEffect, useRef, useState } from "preact/hooks";
import type { Image } from "../../protocol.gen";
import type { Selection } from "../../shared/bridge";
import { isActive } from "../../shared/cards";
import { act, call, messages, save, saved } from "../host";
import { Icon, IconButton, memo } from "../ui";
import { Suggestions, useSuggestions, type Suggestion } from "./Completion";
import { Images, MAX_IMAGES, readImage } from "./Images";
import { ownCard } from "./model";
import { recall } from "./Shelf";
import { recalled, sent, useChat } from "./store";
import { Meter, Setting } from "./Toolbar";
import { completed, triggerAt } from "./trigger";

/** The text being typed, kept across reloads. Conversations with no message yet share theirs. */
function useUnsent(): [string, (change: (text: string) => string) => void] {
  const key = useChat((model) => (ownCard(model)?.entries || model.cards.has(model.session) ? model.session : "new"));
  const [text, setText] = useState(() => saved().unsent?.[key] ?? "");
  const savedAs = useRef(key);
  useLayoutEffect(() => {
    const others = Object.entries(saved().unsent ?? {}).filter(([name]) => name !== key && name !== savedAs.current);
    savedAs.current = key;
    save({ unsent: Object.fromEntries(text ? [...others, [key, text]] : others) });
  }, [key, text]);
  return [text, setText];
}

function useImages() {
  const [images, setImages] = useState<Image[]>([]);
  const [problem, setProblem] = useState("");
  const add = (event: Event, data: DataTransfer | null) => {
    const files = [...(data?.files ?? [])].filter(({ type }) => type.startsWith("image/"));
    if (files.length === 0) return;
    event.preventDefault();
    setProblem(images.length + files.length > MAX_IMAGES ? `A message holds at most ${MAX_IMAGES} images.` : "");
    Promise.all(files.map(readImage)).then(
      (read) => setImages((before) => [...before, ...read].slice(0, MAX_IMAGES)),
      () => setProblem("That image could not be read. Try PNG or JPEG."),
    );
  };
  return { images, setImages, problem, add };
}

function selectionLabel({ path, line, endLine }: Selection): string {
  return `${path.replace(/^.*[\\/]/, "")}:${line}${endLine > line ? `-${endLine}` : ""}`;
}

function Editor({ isChild }: { isChild: boolean }) {
  const box = useRef<HTMLTextAreaElement>(null);
  const [text, setText] = useUnsent();
  const { images, setImages, problem, add } = useImages();
  const [caret, setCaret] = useState<number>();
  const [active, setActive] = useState(0);
  const trigger = caret === undefined ? undefined : triggerAt(text, caret);
  const suggestions = useSuggestions(trigger);
  const current = Math.min(active, suggestions.length - 1);

  const offered = useChat((_, surroundings) => surroundings.selection);
  const [spent, spend] = useState("");
  const selection = JSON.stringify(offered) === spent ? undefined : offered;
  const lastUnread = useChat((model) => ownCard(model)?.unread?.at(-1));
  const stoppable = useChat((model) => {
    const child = model.cards.get(model.session);
    if (child) return isActive(child) && child.id;
    return !!model.state && (!model.state.quiet || model.state.jobs.length > 0) && model.session;
  });
  const restore = (earlier: string, attached: Image[] = []) => {
    setText((now) => [earlier, now].filter(Boolean).join("\n"));
    setImages((now) => [...attached, ...now]);
  };
  // The sidecar gives back only a recalled message's text, so its images are kept here, by its id.
  const sentImages = useRef(new Map<number, Image[]>());

  useEffect(() => {
    const focus = () => box.current?.focus();
    if (document.hasFocus()) focus();
    const subscriptions = [
      messages.on(({ type }) => type === "focus" && focus()),
      recalled.on((message) => {
        restore(message.text, sentImages.current.get(message.id));
        focus();
      }),
    ];
    return () => subscriptions.forEach(({ dispose }) => dispose());
  }, []);

  const canSend = text.trim() !== "" || images.length > 0;
  const send = () => {
    if (!canSend) return;
    setText(() => "");
    setImages([]);
    spend(JSON.stringify(offered));
    sent.fire();
    if (!lastUnread) sentImages.current.clear();
    call("send", { text: text.trim(), images, withSelection: !!selection }).then(
      (id) => sentImages.current.set(id, images),
      () => {
        restore(text, images);
        spend(spent);
      },
    );
  };

  const pick = ({ name }: Suggestion) => {
    if (!trigger || !box.current) return;
    const next = completed(text, trigger, name);
    box.current.value = next.text;
    box.current.setSelectionRange(next.caret, next.caret);
    setText(() => next.text);
    setCaret(undefined);
  };

  const keys = (): Partial<Record<string, () => void>> => {
    const chosen = suggestions[current];
    if (!chosen) return { Enter: send, ArrowUp: text === "" && lastUnread ? () => recall(lastUnread) : undefined };
    const move = (by: number) => () => setActive((current + by + suggestions.length) % suggestions.length);
    return {
      Enter: () => pick(chosen),
      Tab: () => pick(chosen),
      ArrowUp: move(-1),
      ArrowDown: move(1),
      Escape: () => setCaret(undefined),
    };
  };

  return (
    <div class="composer" onDrop={(event) => add(event, event.dataTransfer)}>
      {suggestions.length > 0 && <Suggestions items={suggestions} active={current} onPick={pick} />}
      <Images images={images} onRemove={(image) => setImages(images.filter((other) => other !== image))} />
      {problem && (
        <div class="problem small" role="alert">
          {problem}
        </div>
      )}
      {selection && (
        <div class="chip" title={`The selection in ${selection.path} goes with your message`}>
          <Icon name="selection" />
          <span class="ellipsis">{selectionLabel(selection)}</span>
          <IconButton icon="close" label="Leave the selection out" onClick={() => spend(JSON.stringify(offered))} />
        </div>
      )}
      <textarea
        ref={box}
        rows={1}
        aria-label="Message"
        aria-autocomplete="list"
        aria-controls="suggestions"
        aria-activedescendant={current >= 0 ? `suggestion-${current}` : undefined}
        placeholder={isChild ? "Write to this subagent" : stoppable ? "Add to the work in progress" : "Describe a task"}
        value={text}
        onInput={({ currentTarget: { value, selectionStart } }) => {
          setText(() => value);
          setCaret(selectionStart);
          setActive(0);
        }}
        onBlur={() => setCaret(undefined)}
        onPaste={(event) => add(event, event.clipboardData)}
        onKeyDown={(event) => {
          const action = event.isComposing || event.shiftKey ? undefined : keys()[event.key];
          if (action) event.preventDefault();
          action?.();
        }}
      />
      <div class="composer-bar">
        <div class="pickers">
          <Setting id="model" />
          <Setting id="effort" />
        </div>
        {stoppable && (
          <IconButton
            icon="stop-circle"
            label={isChild ? "Stop" : "Stop everything"}
            onClick={() => act("stop", isChild ? stoppable : undefined)}
          />
        )}
        <IconButton class="primary" icon="arrow-up" label="Send" disabled={!canSend} onClick={send} />
      </div>
    </div>
  );
}

export const Composer = memo(() => {
  const isChild = useChat((model) => model.cards.has(model.session));
  const readOnly = useChat((model) => {
    if (ownCard(model)?.closed) return "This subagent is closed. Its chat is read-only.";
    return model.state?.owner ? "This conversation is read-only here." : undefined;
  });
  return (
    <>
      {readOnly ? (
        <div class="composer">
          <textarea rows={1} aria-label="Message" placeholder={readOnly} readOnly />
        </div>
      ) : (
        <Editor isChild={isChild} />
      )}
      <div class="footer">
        <div class="pickers">
          <Setting id="agent" />
          <Setting id="mode" />
        </div>
        <Meter />
      </div>
    </>
  );
});
