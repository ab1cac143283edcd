import type { ComponentChildren } from "preact";
import { act } from "../host";
import { useChat } from "./store";

function Start() {
  return (
    <div class="welcome-actions">
      <button type="button" class="button primary" onClick={() => act("run", "brood.connect")}>
        Connect a provider
      </button>
      <button type="button" class="button" onClick={() => act("run", "brood.demo")}>
        Try the demo
      </button>
      <p class="muted">The demo needs no key and leaves your files alone.</p>
    </div>
  );
}

function Demo({ prompt }: { prompt: string }) {
  return (
    <div class="welcome-actions">
      <p>A scripted model drives the real engine in a scratch repository. It will be asked:</p>
      <p class="bubble">{prompt}</p>
      <button
        type="button"
        class="button primary"
        onClick={() => act("send", { text: prompt, images: [], withSelection: false })}
      >
        Run the demo
      </button>
    </div>
  );
}

function Hints() {
  return (
    <dl class="hints muted">
      <dt>@</dt>
      <dd>names an agent or a file</dd>
      <dt>/</dt>
      <dd>runs a skill</dd>
    </dl>
  );
}

/** Stands in for an empty transcript or, with `trouble`, for a conversation that has not opened. */
export function Welcome({ trouble }: { trouble?: ComponentChildren }) {
  const { needsProvider, demoPrompt, trouble: cause } = useChat((_, surroundings) => surroundings);
  if (trouble && !cause) return null;
  const body = demoPrompt ? (
    <Demo prompt={demoPrompt} />
  ) : needsProvider || cause?.kind === "no-folder" ? (
    <Start />
  ) : (
    !trouble && <Hints />
  );
  return (
    <section class="welcome">
      <div class="logo" />
      <h1>{demoPrompt ? "Brood demo" : "Brood"}</h1>
      {!demoPrompt && (
        <p class="muted">
          Describe a task. Brood hands parts of it to subagents that you can watch, talk to and review.
        </p>
      )}
      {trouble}
      {body}
    </section>
  );
}
