name: Viewer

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
      - run: cargo xtask viewer
      - uses: actions/upload-pages-artifact@v3
        with:
          path: target/viewer
      - id: deploy
        uses: actions/deploy-pages@v4
