# make demo and make test need only Go. docs/testing.md says what the others need.

VERSION ?= $(shell git describe --tags --match 'v*' --dirty 2>/dev/null || echo v0.0.0)
COMMIT  ?= $(shell git rev-parse HEAD 2>/dev/null)
PREFIX  ?= /usr/local
TARGETS ?= linux/amd64 linux/arm64 linux/armv7 darwin/amd64 darwin/arm64 windows/amd64

CLI     := github.com/literelay/literelay/internal/cli
LDFLAGS := -s -w -X $(CLI).version=$(VERSION) -X $(CLI).commit=$(COMMIT)
# The race detector needs a C compiler.
RACE    := $(shell [ "$$(go env CGO_ENABLED)" = 1 ] && command -v "$$(go env CC)" >/dev/null && echo -race)

.PHONY: build install demo test test-brokers test-install lint conformance torture fuzz bench dist

build:
	CGO_ENABLED=0 go build -ldflags '$(LDFLAGS)' -o literelay .

install: build
	mkdir -p '$(DESTDIR)$(PREFIX)/bin'
	install -m 755 literelay '$(DESTDIR)$(PREFIX)/bin/literelay'

demo: build
	./literelay demo

test:
	go test $(RACE) -timeout 30m ./...

test-brokers:
	LITERELAY_TEST_BROKERS=1 go test -count=1 ./destination/...

test-install: dist
	LITERELAY_TEST_DIST='$(CURDIR)/dist' go test -count=1 -timeout 30m ./test/install

lint:
	go vet ./...
	golangci-lint run ./...
	cd bench && go vet ./... && golangci-lint run ./...

conformance:
	@test -n '$(SPEC)' || { echo "name Paddle's OpenAPI file: make conformance SPEC=path/to/openapi.yaml" >&2; exit 2; }
	test/conformance/run.sh '$(SPEC)'

torture:
	go run ./test/torture $(ARGS)

# A count, so that a slow machine tries as many inputs as a fast one.
FUZZTIME ?= 100000x
fuzz:
	@set -e; for dir in $$(git grep -l '^func Fuzz' -- '*_test.go' | xargs -n1 dirname | sort -u); do \
		for name in $$(go test -list '^Fuzz' ./$$dir | grep '^Fuzz'); do \
			echo "$$dir $$name"; go test -run '^$$' -fuzz "^$$name$$" -fuzztime $(FUZZTIME) ./$$dir; \
		done; \
	done

bench:
	cd bench && go run . $(ARGS)

dist:
	packaging/dist.sh '$(VERSION)' '$(LDFLAGS)' $(TARGETS)
