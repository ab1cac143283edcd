import js from "@eslint/js";
import { defineConfig } from "eslint/config";
import ts from "typescript-eslint";

const markup = "Build elements instead: text from a model or a tool must never be parsed as markup.";

export default defineConfig(
  { ignores: ["out", "bin", "artifacts", "src/protocol.gen.ts"] },
  js.configs.recommended,
  ts.configs.strictTypeChecked,
  ts.configs.stylisticTypeChecked,
  {
    languageOptions: { parserOptions: { projectService: true } },
    rules: {
      eqeqeq: ["error", "smart"],
      "max-lines": ["error", 400],
      "no-restricted-syntax": [
        "error",
        { selector: "JSXAttribute[name.name='dangerouslySetInnerHTML']", message: markup },
        { selector: "MemberExpression[property.name=/^(innerHTML|outerHTML|insertAdjacentHTML)$/]", message: markup },
      ],
      "@typescript-eslint/no-confusing-void-expression": ["error", { ignoreArrowShorthand: true }],
      "@typescript-eslint/no-floating-promises": [
        "error",
        { allowForKnownSafeCalls: [{ from: "package", package: "node:test", name: ["test", "describe"] }] },
      ],
      // VS Code's API declares classes, such as TreeItem, and takes plain objects for them.
      "@typescript-eslint/no-unsafe-class-instance-assignment": "off",
      // The sidecar sends an absent string as "".
      "@typescript-eslint/prefer-nullish-coalescing": ["error", { ignorePrimitives: { string: true } }],
      "@typescript-eslint/restrict-template-expressions": ["error", { allowNumber: true }],
    },
  },
  {
    files: ["src/webview/**", "src/shared/**"],
    rules: { "no-restricted-imports": ["error", { patterns: ["vscode", "node:*", "**/host/*"] }] },
  },
);
