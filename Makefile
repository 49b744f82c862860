.PHONY: build test bench

build:
	CGO_ENABLED=0 go build -o gonogo ./cmd/gonogo

test:
	go test ./...

bench:
	go run ./bench
