/** A `/skill` or `@name` that is being typed: text[start] is its sigil, and the query runs to the caret. */
export interface Trigger {
  sigil: "/" | "@";
  start: number;
  query: string;
}

export function triggerAt(text: string, caret: number): Trigger | undefined {
  const start = Math.max(text.lastIndexOf(" ", caret - 1), text.lastIndexOf("\n", caret - 1)) + 1;
  const sigil = text[start];
  if (start >= caret || !(sigil === "@" || (sigil === "/" && start === 0))) return undefined;
  return { sigil, start, query: text.slice(start + 1, caret) };
}

/** The text with the trigger completed to `name`, and where the caret goes. */
export function completed(
  text: string,
  { sigil, start, query }: Trigger,
  name: string,
): { text: string; caret: number } {
  const head = `${text.slice(0, start)}${sigil}${name.includes(" ") ? `"${name}"` : name} `;
  return { text: head + text.slice(start + 1 + query.length).replace(/^\S* ?/, ""), caret: head.length };
}
