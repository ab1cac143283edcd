// Builds a .vsix: npm run package -- [--target linux-x64] [--binary PATH] [--out FILE] [--version X.Y.Z]
import { createVSIX } from "@vscode/vsce";
import { execFileSync } from "node:child_process";
import { chmodSync, cpSync, mkdirSync, mkdtempSync, rmSync, writeFileSync } from "node:fs";
import os from "node:os";
import path from "node:path";
import { parseArgs } from "node:util";
import manifest from "../package.json";
import { bundle, root } from "./bundle";

const goNames: Record<string, string> = {
  linux: "linux",
  alpine: "linux",
  darwin: "darwin",
  win32: "windows",
  x64: "amd64",
  arm64: "arm64",
};
const thisMachine = `${process.platform}-${process.arch}`;

/** Builds a Go main package, named from the repository's root, for a VS Code target platform. */
export function goBuild(main: string, out: string, target = thisMachine): void {
  const [GOOS, GOARCH] = target.split("-").map((part) => goNames[part]);
  if (!GOOS || !GOARCH)
    throw new Error(`Unknown target ${target}. Use linux, alpine, darwin or win32 with -x64 or -arm64.`);
  execFileSync("go", ["build", "-trimpath", "-ldflags=-s -w", "-o", out, main], {
    cwd: path.dirname(root),
    env: { ...process.env, CGO_ENABLED: "0", GOOS, GOARCH },
    stdio: "inherit",
  });
}

interface Options {
  target?: string;
  binary?: string;
  out?: string;
  version?: string;
}

/** Stages the package in a folder of its own, so several targets can be built at once. */
export async function pack({ target = thisMachine, binary, out, version = manifest.version }: Options): Promise<void> {
  const stage = mkdtempSync(path.join(os.tmpdir(), "brood-vsix-"));
  try {
    const sidecar = path.join(stage, "bin", target.startsWith("win32") ? "brood.exe" : "brood");
    if (binary) cpSync(binary, sidecar);
    else goBuild("./cmd/brood", sidecar, target);
    chmodSync(sidecar, 0o755);
    await bundle(path.join(stage, "out"));
    for (const name of ["media", "README.md"])
      cpSync(path.join(root, name), path.join(stage, name), { recursive: true });
    const shipped = { ...manifest, version, scripts: undefined, devDependencies: undefined };
    writeFileSync(path.join(stage, "package.json"), JSON.stringify(shipped, null, 2));
    writeFileSync(path.join(stage, ".vscodeignore"), "");

    const packagePath = out ?? path.join(root, "..", "dist", `brood-${target}.vsix`);
    mkdirSync(path.dirname(packagePath), { recursive: true });
    await createVSIX({
      cwd: stage,
      packagePath,
      target,
      dependencies: false,
      allowMissingRepository: true,
      skipLicense: true,
    });
  } finally {
    rmSync(stage, { recursive: true, force: true });
  }
}

if (process.argv[1] === import.meta.filename) {
  const text = { type: "string" } as const;
  const { values } = parseArgs({ options: { target: text, binary: text, out: text, version: text } });
  // npm runs scripts in this folder, but paths are meant from where it was called.
  const resolve = (file?: string) => file && path.resolve(process.env.INIT_CWD ?? ".", file);
  await pack({ ...values, binary: resolve(values.binary), out: resolve(values.out) });
}
