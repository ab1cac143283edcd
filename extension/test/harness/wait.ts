import { setTimeout as sleep } from "node:timers/promises";

/** How long any one wait may take. It is reached only by a test that fails. */
export const PATIENCE_MS = Number(process.env.BROOD_PATIENCE_MS ?? 90_000);

/** Polls until `look` gives something other than false or undefined, and returns that. */
export async function until<T>(what: string, look: () => T | Promise<T>): Promise<Exclude<T, false | undefined>> {
  const deadline = Date.now() + PATIENCE_MS;
  for (;;) {
    const found = await look();
    if (found !== false && found !== undefined) return found as Exclude<T, false | undefined>;
    if (Date.now() > deadline) throw new Error(`Gave up waiting until ${what}.`);
    await sleep(25);
  }
}
