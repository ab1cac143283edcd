VERSION ?= $(shell git describe --tags --always --dirty 2>/dev/null || echo dev)
PLATFORMS ?= linux-amd64 linux-arm64 darwin-amd64 darwin-arm64 windows-amd64 windows-arm64
GOBUILD := CGO_ENABLED=0 go build -trimpath -ldflags '-s -w -X main.version=$(VERSION)'
CLIENTS := rpc/testdata/clients

.PHONY: build test lint e2e vsix dist bench clean

build:
	$(GOBUILD) -o bin/ ./cmd/brood

test: $(CLIENTS)/node_modules extension/node_modules
	go test -race ./...
	cd extension && npm test

lint: extension/node_modules
	go vet ./...
	golangci-lint run ./...
	cd extension && npm run check
	extension/node_modules/.bin/eslint --config extension/eslint.clients.mjs docs/*.mjs $(CLIENTS)/*.js

e2e: extension/node_modules
	cd extension && npm run e2e

vsix: extension/node_modules
	cd extension && npm run package

dist: $(PLATFORMS:%=dist-%)
	cd dist && $(if $(shell command -v sha256sum),sha256sum,shasum -a 256) brood-$(VERSION)-* > SHA256SUMS

# The parts of one platform's name, and VS Code's name for it.
os = $(word 1,$(subst -, ,$*))
arch = $(word 2,$(subst -, ,$*))
target = $(subst windows,win32,$(subst amd64,x64,$*))
program = bin/$*/brood$(if $(filter windows,$(os)),.exe)
release = brood-$(VERSION)-$*

dist-%: extension/node_modules
	@mkdir -p dist
	GOOS=$(os) GOARCH=$(arch) $(GOBUILD) -o $(program) ./cmd/brood
	git archive -o dist/$(release).$(if $(filter windows,$(os)),zip,tar.gz) --prefix=$(release)/ --add-file=$(program) HEAD README.md docs
	cd extension && npm run package -- --target $(target) --binary ../$(program) --out ../dist/$(release).vsix

bench:
	go run ./cmd/broodbench

# Unlike npm ci, this accepts a lock file that lacks other platforms' optional packages.
%/node_modules: %/package-lock.json
	cd $* && npm install --no-save --ignore-scripts --no-audit --no-fund --loglevel=error
	@touch $@

clean:
	rm -rf bin dist
