// What a link in a model's text may do: open a web page or a file, and nothing else.

export type Link = { kind: "web"; url: string } | { kind: "file"; path: string; line?: number };

const position = /(?::(\d+)(?:[:-]\d+)?|#L(\d+)(?:-L?\d+)?)$/;

/** On Windows, opening \\host\share signs in to that host. */
export function isRemote(path: string): boolean {
  return /^[\\/]{2}/.test(path);
}

/** The link that a Markdown target stands for. Other schemes, such as `command:`, give none. */
export function linkOf(target: string): Link | undefined {
  if (/^https?:\/\//i.test(target)) return { kind: "web", url: target };
  const found = position.exec(target);
  const path = target.slice(0, found?.index).replace(/^file:\/\/(?=\/)/, "");
  const hasScheme = /^[^\\/]{2,}:/.test(path);
  if (path === "" || path.startsWith("#") || hasScheme || isRemote(path)) return undefined;
  return { kind: "file", path, line: found ? Number(found[1] ?? found[2]) : undefined };
}

const sourceFile =
  /\.(go|mod|[cm]?[jt]sx?|jsonc?|md|py|rs|rb|java|kt|swift|c|h|cc|cpp|cs|php|sh|sql|css|html|vue|ya?ml|toml|txt)$/;

/** The file that a code span names, if it looks like one: `src/a.ts:12` does, `fmt.Println` does not. */
export function fileIn(code: string): Link | undefined {
  if (code.length > 400 || !/^[\p{L}\p{N}_.@\\/:#+-]+$/u.test(code)) return undefined;
  const link = linkOf(code);
  if (link?.kind !== "file") return undefined;
  return sourceFile.test(link.path) || /[\\/][^\\/]+\.[a-z]{1,8}$/.test(link.path) ? link : undefined;
}
