VERSION ?= $(shell git describe --tags --always --dirty 2>/dev/null || echo dev)
GOBUILD := CGO_ENABLED=0 go build -trimpath -ldflags '-s -w -X main.version=$(VERSION)'
CLIENTS := rpc/testdata/clients
PLATFORMS := linux-amd64 linux-arm64 darwin-amd64 darwin-arm64 windows-amd64 windows-arm64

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

e2e: extension/node_modules
	cd extension && npm run e2e

vsix: extension/node_modules
	cd extension && npm run package

bench:
	go run ./cmd/broodbench

%/node_modules: %/package-lock.json
	cd $* && npm ci --no-audit --no-fund
	@touch $@

clean:
	rm -rf bin dist
