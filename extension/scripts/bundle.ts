// Bundles the extension host and the webview into out/.
import { build, type Metafile } from "esbuild";
import { readdirSync, readFileSync, writeFileSync } from "node:fs";
import path from "node:path";

export const root = path.resolve(import.meta.dirname, "..");

export async function bundle(into: string): Promise<void> {
  const common = { absWorkingDir: root, outdir: into, bundle: true, minify: true, metafile: true } as const;
  const results = await Promise.all([
    build({
      ...common,
      entryPoints: { extension: "src/host/extension.ts" },
      outExtension: { ".js": ".cjs" },
      platform: "node",
      target: "node20",
      external: ["vscode"],
    }),
    build({
      ...common,
      entryPoints: { webview: "src/webview/main.tsx" },
      target: "es2023",
      loader: { ".ttf": "file", ".svg": "dataurl" },
    }),
  ]);
  writeFileSync(path.join(into, "THIRD-PARTY.txt"), licences(results.map((result) => result.metafile)));
}

/** The licences of the packages that were bundled, which ask to travel with their code. */
function licences(bundles: Metafile[]): string {
  const inputs = bundles.flatMap((meta) => Object.keys(meta.inputs));
  const packages = new Set(inputs.flatMap((file) => /^.*node_modules\/(@[^/]+\/)?[^/]+/.exec(file)?.[0] ?? []));
  return [...packages]
    .sort()
    .flatMap((folder) =>
      readdirSync(path.join(root, folder))
        .filter((name) => /^licen[cs]e/i.test(name))
        .map(
          (name) =>
            `${folder.replace(/^.*node_modules\//, "")}\n\n${readFileSync(path.join(root, folder, name), "utf8")}`,
        ),
    )
    .join("\n\n----\n\n");
}

if (process.argv[1] === import.meta.filename) await bundle(path.join(root, "out"));
