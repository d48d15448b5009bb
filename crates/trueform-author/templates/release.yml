name: Release

on:
  push:
    tags: ["v*"]

permissions:
  contents: read

defaults:
  run:
    shell: bash

jobs:
  build:
    strategy:
      matrix:
        include:
          - { platform: linux_amd64, target: x86_64-unknown-linux-musl, runner: ubuntu-24.04 }
          - { platform: linux_arm64, target: aarch64-unknown-linux-musl, runner: ubuntu-24.04-arm }
          - { platform: darwin_amd64, target: x86_64-apple-darwin, runner: macos-15 }
          - { platform: darwin_arm64, target: aarch64-apple-darwin, runner: macos-15 }
          - { platform: windows_amd64, target: x86_64-pc-windows-msvc, runner: windows-2025 }
    runs-on: ${{ matrix.runner }}
    steps:
      - uses: actions/checkout@v4
      - if: runner.os == 'Linux'
        run: sudo apt-get update && sudo apt-get install -y musl-tools && echo CC=musl-gcc >> "$GITHUB_ENV"
      # The provider then needs no Visual C++ runtime on its users' machines.
      - if: runner.os == 'Windows'
        run: echo RUSTFLAGS=-Ctarget-feature=+crt-static >> "$GITHUB_ENV"
      - run: rustup update stable && rustup target add ${{ matrix.target }}
      - run: cargo build --locked --release --target ${{ matrix.target }}
      - uses: actions/upload-artifact@v4
        with:
          name: ${{ matrix.platform }}
          path: target/${{ matrix.target }}/release/terraform-provider-__name__${{ runner.os == 'Windows' && '.exe' || '' }}
          if-no-files-found: error

  publish:
    needs: build
    runs-on: ubuntu-24.04
    permissions:
      contents: write
    steps:
      - uses: actions/checkout@v4
      - uses: actions/download-artifact@v4
        with:
          path: built
      - run: rustup update stable && cargo test --locked
      - run: cargo install --locked --__cli_kind__ "$TRUEFORM" trueform-cli
        env:
          TRUEFORM: __cli_place__
      - run: chmod -R +x built && trueform docs -check built/linux_amd64/terraform-provider-*
      - name: Package
        run: |
          builds=()
          for binary in built/*/terraform-provider-*; do builds+=("$(basename "$(dirname "$binary")")=$binary"); done
          trueform package "$GITHUB_REF_NAME" "${builds[@]}"
        env:
          TRUEFORM_SIGNING_KEY: ${{ secrets.SIGNING_KEY }}
          TRUEFORM_SIGNING_PASSPHRASE: ${{ secrets.SIGNING_PASSPHRASE }}
      - run: gh release create "$GITHUB_REF_NAME" --generate-notes dist/*
        env:
          GH_TOKEN: ${{ github.token }}
