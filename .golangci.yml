version: "2"
run:
  allow-parallel-runners: true
  build-tags: [slow]
linters:
  default: standard
  enable: [bodyclose, depguard, errorlint, gocritic, misspell, nolintlint, unconvert, usestdlibvars]
  exclusions:
    presets: [std-error-handling]
    paths: [node_modules]
  settings:
    depguard:
      rules:
        leaves:
          files: ["${base-path}/cache/**", "${base-path}/catalog/**", "${base-path}/worktree/**"]
          deny:
            - { pkg: github.com/brood/brood/session, desc: "internal, cache, catalog and worktree import nothing under session" }
            - { pkg: github.com/brood/brood/rpc, desc: "imports run cmd, rpc, session, the rest" }
        session:
          files: ["${base-path}/session/**", "!$test"]
          deny:
            - { pkg: github.com/brood/brood/rpc, desc: "imports run cmd, rpc, session, the rest" }
        below-the-engine:
          files: ["${base-path}/session/*/*.go", "${base-path}/session/*/*/*.go", "!$test"]
          deny:
            - { pkg: github.com/brood/brood/session$, desc: "the engine's parts do not know the engine" }
        pure:
          files: ["${base-path}/session/delegate/*.go", "${base-path}/session/transcript/*.go", "${base-path}/session/permission/*.go", "!$test"]
          deny:
            - { pkg: github.com/brood/brood/session/store, desc: "deciding is apart from doing" }
            - { pkg: github.com/brood/brood/session/loop, desc: "deciding is apart from doing" }
            - { pkg: github.com/brood/brood/session/provider, desc: "deciding is apart from doing" }
        adapters:
          files: ["!${base-path}/cmd/**", "!${base-path}/session/provider/**", "!${base-path}/extension/test/**", "!$test"]
          deny:
            - { pkg: github.com/brood/brood/session/provider/, desc: "only cmd names the provider adapters" }
formatters:
  enable: [gofmt]
issues:
  max-same-issues: 0
  max-issues-per-linter: 0
