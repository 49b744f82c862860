# `make dist` builds all of this into dist/. With ONLY_LINUX_AMD64 set, as in CI, the other systems are left out.
version: 2
project_name: gonogo

before:
  hooks: [go run ./tools/manual .tools/manual]

builds:
  - &build
    id: linux-amd64
    main: ./cmd/gonogo
    env: [CGO_ENABLED=0]
    flags: [-trimpath, -buildvcs=true]
    ldflags: [-s -w]
    mod_timestamp: "{{ .CommitTimestamp }}"
    targets: [linux_amd64]
  - <<: *build
    id: others
    skip: '{{ isEnvSet "ONLY_LINUX_AMD64" }}'
    targets: [linux_arm64, darwin_amd64, darwin_arm64, windows_amd64]

archives:
  - formats: [tar.gz]
    format_overrides: [{goos: windows, formats: [zip]}]
    files:
      - README.md
      - docs
      - {src: .tools/manual/man/*, dst: man}
      - {src: .tools/manual/completions/*, dst: completions}

nfpms:
  - formats: [deb]
    maintainer: The gonogo authors
    section: devel
    description: |-
      checks, places, runs and explains ML and batch jobs
      It says GO or NO-GO before a job is submitted to Google Cloud, Kubernetes or Slurm,
      runs it to its end within a budget, and says why if it fails.
    suggests: [podman]
    contents:
      - {src: .tools/manual/man/*, dst: /usr/share/man/man1/}
      - {src: .tools/manual/completions/gonogo.bash, dst: /usr/share/bash-completion/completions/gonogo}
      - {src: .tools/manual/completions/_gonogo, dst: /usr/share/zsh/vendor-completions/_gonogo}
      - {src: .tools/manual/completions/gonogo.fish, dst: /usr/share/fish/vendor_completions.d/gonogo.fish}
      - {src: README.md, dst: /usr/share/doc/gonogo/README.md}
      - {src: docs, dst: /usr/share/doc/gonogo/docs, type: tree}

release:
  disable: true
changelog:
  disable: true
