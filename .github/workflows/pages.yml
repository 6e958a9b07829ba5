name: Pages

# By default the github-pages environment takes deployments from the default branch only, so a run
# for a release's tag would be refused.
on:
  push:
    branches: [main]
  workflow_dispatch:

concurrency:
  group: pages

permissions:
  contents: read
  id-token: write
  pages: write

jobs:
  publish:
    runs-on: ubuntu-24.04
    timeout-minutes: 30
    environment:
      name: github-pages
      url: ${{ steps.deploy.outputs.page_url }}
    steps:
      - uses: actions/checkout@v4
      - run: rustup target add wasm32-unknown-unknown
      - uses: actions/cache@v4
        with:
          path: |
            target/tools/mdbook-*
            target/tools/lychee-*
          key: book-tools-${{ runner.os }}-${{ hashFiles('xtask/src/book.rs') }}
      - run: cargo xtask viewer
      - run: cargo xtask book
      # The viewer is the site's front page, and the manual is under it.
      - run: cp -R target/book target/viewer/manual
      - uses: actions/upload-pages-artifact@v3
        with:
          path: target/viewer
      - id: deploy
        uses: actions/deploy-pages@v4
