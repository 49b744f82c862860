.PHONY: build test test-upgrade test-engines test-install bench dist

build:
	CGO_ENABLED=0 go build -buildvcs=auto -o gonogo ./cmd/gonogo

test:
	go test ./...

test-upgrade:
	GONOGO_TEST_RELEASE=$$(test/release) go test -count=1 -run Upgrade ./cmd/gonogo

test-engines:
	test/engines

test-install:
	test/install

dist:
	goreleaser release --snapshot --clean

bench:
	go run ./bench
