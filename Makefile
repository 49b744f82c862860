.PHONY: build test test-engines test-install bench dist

build:
	CGO_ENABLED=0 go build -buildvcs=auto -o gonogo ./cmd/gonogo

test:
	go test ./...

test-engines:
	test/engines

test-install:
	test/install

dist:
	goreleaser release --snapshot --clean

bench:
	go run ./bench
