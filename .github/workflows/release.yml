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
          - { platform: darwin_amd64, target: x86_64-apple-darwin, runner: macos-15-intel }
          - { platform: darwin_arm64, target: aarch64-apple-darwin, runner: macos-15 }
          - { platform: windows_amd64, target: x86_64-pc-windows-msvc, runner: windows-2025 }
    runs-on: ${{ matrix.runner }}
    env:
      TARGET: ${{ matrix.target }}
      PROGRAM: trueform${{ startsWith(matrix.platform, 'windows') && '.exe' || '' }}
    steps:
      - uses: actions/checkout@v4
      - if: runner.os == 'Linux'
        run: sudo apt-get update && sudo apt-get install -y musl-tools && echo CC=musl-gcc >> "$GITHUB_ENV"
      # The program then needs no Visual C++ runtime on its users' machines.
      - if: runner.os == 'Windows'
        run: echo RUSTFLAGS=-Ctarget-feature=+crt-static >> "$GITHUB_ENV"
      - run: rustup toolchain install 1.95 --profile minimal --target "$TARGET" && rustup default 1.95
      - run: cargo build --locked --release --target "$TARGET"
      - name: Run the quickstart
        run: |
          "target/$TARGET/release/$PROGRAM" -chdir=examples/quickstart apply -auto-approve
      - uses: actions/upload-artifact@v4
        with:
          name: ${{ matrix.platform }}
          path: target/${{ matrix.target }}/release/${{ env.PROGRAM }}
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
      - name: Package
        run: |
          stem=trueform_${GITHUB_REF_NAME#v}
          mkdir dist
          chmod +x built/*/*
          for folder in built/*; do
            zip --junk-paths "dist/${stem}_${folder#built/}.zip" "$folder"/* LICENSE-*
          done
          cd dist
          sha256sum -- *.zip > "${stem}_SHA256SUMS"
      - run: gh release create "$GITHUB_REF_NAME" --generate-notes dist/*
        env:
          GH_TOKEN: ${{ github.token }}
