# A tag such as v0.1.0 becomes a release with binaries.
name: Release
on:
  push:
    tags: ["v[0-9]+.[0-9]+.[0-9]+*"]
permissions:
  contents: read
jobs:
  build:
    strategy:
      matrix:
        include:
          # The oldest runners, so that the binaries need no newer glibc than 2.35.
          - {runner: ubuntu-22.04, target: x86_64-unknown-linux-gnu}
          - {runner: ubuntu-22.04-arm, target: aarch64-unknown-linux-gnu}
          - {runner: macos-15-intel, target: x86_64-apple-darwin}
          - {runner: macos-15, target: aarch64-apple-darwin}
          - {runner: windows-2022, target: x86_64-pc-windows-msvc, suffix: .exe}
    runs-on: ${{ matrix.runner }}
    env:
      BINARY: target/release/stackgen${{ matrix.suffix }}
      NAME: stackgen-${{ github.ref_name }}-${{ matrix.target }}
      # The binary gets an OpenSSL of its own, so that it runs without the runner's.
      OPENSSL_NO_VENDOR: "0"
    steps:
      - uses: actions/checkout@v6
      # The runner's own Rust may be older than `rust-version`.
      - run: rustup toolchain install stable --profile minimal --no-self-update
      - run: cargo +stable build --release --locked
      - name: Check the version and package
        shell: bash
        run: |
          test "$("$BINARY" --version)" = "stackgen ${GITHUB_REF_NAME#v}"
          bash .github/action/package "$BINARY" "$NAME"
      - uses: actions/upload-artifact@v7
        with:
          name: ${{ matrix.target }}
          path: "*.tar.gz"
  release:
    needs: build
    runs-on: ubuntu-latest
    permissions:
      contents: write
    steps:
      - uses: actions/download-artifact@v8
        with:
          merge-multiple: true
      - env:
          GH_REPO: ${{ github.repository }}
          GH_TOKEN: ${{ github.token }}
        run: |
          sha256sum -- *.tar.gz >SHA256SUMS
          case $GITHUB_REF_NAME in *-*) prerelease=true ;; *) prerelease=false ;; esac
          gh release create "$GITHUB_REF_NAME" --prerelease="$prerelease" --verify-tag --generate-notes -- *.tar.gz SHA256SUMS
