// A conversation's pushes, through a feed, into the model that a webview draws.
import assert from "node:assert/strict";
import { test } from "node:test";
import { setTimeout as sleep } from "node:timers/promises";
import { Conversation } from "../../src/host/client/conversation";
import { Feed, PAGE } from "../../src/host/client/feed";
import type { Request } from "../../src/host/client/sidecar";
import type { Card, DraftID, Entry, State, TranscriptParams } from "../../src/protocol.gen";
import type { Patch } from "../../src/shared/bridge";
import { emptyModel, patched } from "../../src/webview/chat/model";
import { until } from "../harness/wait";
import { seeded } from "./random";

/** Stands for the sidecar at one end and the webview at the other. */
class Bench {
  readonly entries: Entry[] = [];
  model = emptyModel();
  fetched = 0;
  isVisible = true;
  draft?: { id: DraftID; text: string };
  private attempt = 0;
  private readonly request = (async (_: string, { from, to = this.entries.length }: TranscriptParams) => {
    const entries = this.entries.slice(from ?? Math.max(0, to - PAGE), from === undefined ? to : from + PAGE);
    this.fetched += entries.length;
    await sleep(2);
    return { entries, total: this.entries.length };
  }) as Request;
  private readonly conversation = Object.assign(new Conversation("root", "/", this.request), { attached: true });
  readonly feed = new Feed(this.conversation, "root", {
    post: (patch) => (this.model = patched(this.model, JSON.parse(JSON.stringify(patch)) as Patch)),
    isVisible: () => this.isVisible,
    onError: assert.ifError,
  });

  stream(text: string): void {
    this.draft ??= { id: { index: this.entries.length, attempt: ++this.attempt }, text: "" };
    this.draft.text += text;
    this.push();
    const _meta = { brood: { draft: { ...this.draft.id } } };
    this.conversation.onUpdate("root", {
      sessionUpdate: "agent_message_chunk",
      content: { type: "text", text },
      _meta,
    });
  }

  commit(count = 1): void {
    for (let n = 0; n < count; n++) {
      const index = this.entries.length;
      this.entries.push({ index, kind: "reply", at: "now", text: this.draft?.text ?? `entry ${index}` });
      this.draft = undefined;
    }
    this.push();
  }

  abandon(): void {
    this.draft = undefined;
    this.push();
  }

  async level(): Promise<void> {
    await until(
      "the chat has caught up",
      () =>
        this.model.rows.at(-1)?.entry.index === this.entries.length - 1 && this.model.draft?.text === this.draft?.text,
    );
    assert.deepEqual(
      this.model.rows.map(({ entry }) => entry),
      this.entries.slice(this.model.oldest),
    );
  }

  private push(): void {
    const root = { id: "root", entries: this.entries.length, draft: this.draft?.id } as Card;
    this.conversation.onState({ root, asks: [] as number[] } as State);
  }
}

test("opening a long chat fetches one page, and older ones only when asked", async () => {
  const bench = new Bench();
  bench.commit(5000);
  await bench.level();
  assert.equal(bench.fetched, PAGE);
  await Promise.all([bench.feed.older(), bench.feed.older()]);
  await bench.level();
  assert.equal(bench.model.rows.length, 2 * PAGE);
});

test("whatever is streamed, retried, committed, hidden or paged, the chat ends level with the session", async () => {
  const play = async (seed: number) => {
    const random = seeded(seed);
    const bench = new Bench();
    const acts = [
      () => bench.stream(`${random(100)} `),
      () => bench.stream("more "),
      () => bench.commit(),
      () => bench.commit(1 + random(150)),
      () => bench.abandon(),
      () => void bench.feed.older(),
      () => (bench.isVisible = !bench.isVisible),
    ];
    bench.commit();
    for (let step = 0; step < 60; step++) {
      acts[random(acts.length)]?.();
      if (random(2)) await sleep(random(20));
    }
    bench.isVisible = true;
    bench.feed.refresh();
    await bench.level();
  };
  await Promise.all(Array.from({ length: 100 }, (_, seed) => play(seed + 1)));
});
