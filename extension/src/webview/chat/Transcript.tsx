// The history. It opens on its last page, loads older ones as they near the view, and follows the end.
import { useEffect, useLayoutEffect, useRef, useState } from "preact/hooks";
import { act } from "../host";
import { Icon, IconButton, memo, Quoting } from "../ui";
import { Banner } from "./Banners";
import { ownCard, type Row } from "./model";
import { RowView } from "./Row";
import { sent, useChat } from "./store";

/** Rows are grouped by index, so that a group out of view is neither compared nor laid out. */
const GROUP = 20;
const NEAR_END_PX = 40;
/** How far beyond the view older entries are fetched, and rows stay drawn. */
const LOADED_PX = 600;
const KEPT_PX = 4000;

function grouped(rows: Row[]): Map<number, Row[]> {
  const groups = new Map<number, Row[]>();
  for (const row of rows) {
    const key = Math.floor(row.entry.index / GROUP);
    const group = groups.get(key) ?? [];
    group.push(row);
    groups.set(key, group);
  }
  return groups;
}

/** Tells `seen` whether an element is within `margin` of the transcript's view, now and whenever that changes. */
function watch(element: Element | null, margin: number, seen: (sighting: IntersectionObserverEntry) => void) {
  if (!element) return undefined;
  const observer = new IntersectionObserver((sightings) => sightings.forEach(seen), {
    root: element.closest(".transcript"),
    rootMargin: `${margin}px`,
  });
  observer.observe(element);
  return () => observer.disconnect();
}

/**
 * Far from the view a group keeps only its height, since pauses to collect garbage grow with the page.
 * One that the person has clicked in stays drawn, and so keeps what they folded and unfolded.
 */
function GroupView({ rows }: { rows: Row[] }) {
  const element = useRef<HTMLDivElement>(null);
  const [height, setHeight] = useState(0);
  const [isKept, keep] = useState(false);
  useEffect(() => {
    if (isKept) return undefined;
    return watch(element.current, KEPT_PX, (seen) =>
      setHeight(seen.isIntersecting ? 0 : seen.boundingClientRect.height),
    );
  }, [isKept]);
  return (
    <div ref={element} class="group" style={{ height: height ? `${height}px` : "" }} onClick={() => keep(true)}>
      {height === 0 && rows.map((row) => <RowView key={row.entry.index} row={row} />)}
    </div>
  );
}

const Group = memo(
  GroupView,
  (a, b) => a.rows.length === b.rows.length && a.rows.every((row, index) => row === b.rows[index]),
);

function Rows() {
  const rows = useChat((model) => model.rows);
  const draft = useChat((model) => model.draft);
  // A draft takes the place that its entry will have, with no time yet, so nothing is drawn anew when it is committed.
  const all: Row[] = draft ? [...rows, { entry: { ...draft, kind: "reply", at: "" }, results: [] }] : rows;
  return (
    <>
      {[...grouped(all)].map(([key, group]) => (
        <Group key={key} rows={group} />
      ))}
    </>
  );
}

function Older() {
  const oldest = useChat((model) => model.oldest);
  const marker = useRef<HTMLDivElement>(null);
  useEffect(() => watch(marker.current, LOADED_PX, (seen) => seen.isIntersecting && act("older")), [oldest]);
  if (oldest === 0) return null;
  return (
    <div ref={marker} class="older muted">
      Loading earlier messages…
    </div>
  );
}

/** What the session is doing between entries, or why it ended badly. */
function Status() {
  const state = useChat((model) => ownCard(model)?.state);
  const activity = useChat((model) => ownCard(model)?.activity);
  const isShown = useChat((model) => !!model.draft || !!ownCard(model)?.calls?.length);
  const turn = useChat((model) => (model.cards.has(model.session) ? undefined : model.state?.turn));
  const cause = turn
    ? turn.running
      ? undefined
      : (turn.error ?? endings.get(turn.stopReason))
    : state === "failed" && activity;
  if (cause) {
    return (
      <Banner icon="error" tone="failed">
        <Quoting text={cause} />
      </Banner>
    );
  }
  if (state === "running" && !isShown) {
    return (
      <div class="status row muted">
        <Icon name="loading" spin />
        <span class="ellipsis">{activity && /retry|compact/i.test(activity) ? activity : "Working…"}</span>
      </div>
    );
  }
  return state === "stopped" || state === "queued" ? (
    <div class="status muted">{state === "queued" ? "Queued. A message from you starts it now." : "Stopped"}</div>
  ) : null;
}

const endings = new Map<string | undefined, string>([
  ["max_tokens", "The reply was cut off at the model's output limit."],
  ["max_turn_requests", "The turn reached its limit of steps."],
  ["refusal", "The model declined to go on."],
]);

export function Transcript() {
  const scroller = useRef<HTMLDivElement>(null);
  const [isAway, setAway] = useState(false);
  const follows = useRef(true);
  const toEnd = () => {
    follows.current = true;
    scroller.current?.scrollTo({ top: scroller.current.scrollHeight });
  };

  useLayoutEffect(() => {
    const element = scroller.current;
    if (!element?.firstElementChild) return undefined;
    const observer = new ResizeObserver(() => {
      if (follows.current) toEnd();
    });
    observer.observe(element);
    observer.observe(element.firstElementChild);
    const subscription = sent.on(toEnd);
    return () => {
      observer.disconnect();
      subscription.dispose();
    };
  }, []);

  const lastTop = useRef(0);
  const onScroll = ({ currentTarget: element }: { currentTarget: HTMLElement }) => {
    const isAtEnd = element.scrollHeight - element.scrollTop - element.clientHeight < NEAR_END_PX;
    // Content that grows also leaves the end behind, so only moving up stops the following.
    follows.current = isAtEnd || (follows.current && element.scrollTop >= lastTop.current);
    // At the very top the browser would not hold the view still while an older page is put above it.
    if (element.scrollTop === 0) element.scrollTop = 1;
    lastTop.current = element.scrollTop;
    setAway(!follows.current);
  };

  return (
    <div class="history">
      <div ref={scroller} class="transcript" role="region" aria-label="Messages" tabIndex={0} onScroll={onScroll}>
        <Content />
      </div>
      {isAway && <IconButton class="to-end" icon="arrow-down" label="Go to the latest" onClick={toEnd} />}
    </div>
  );
}

const Content = memo(() => (
  <div class="column">
    <Older />
    <Rows />
    <Status />
  </div>
));
