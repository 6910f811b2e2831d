# Runs on GitHub and on Forgejo, so it has no `permissions` and no action but checkout.
# docs/development.md lists the variables and the secret that turn publishing on.
name: Test and publish

on:
  pull_request:
  push:
    branches: [main]
    tags: ["v*"]

jobs:
  test:
    runs-on: ubuntu-latest
    container: rust:1.95-trixie
    env:
      CARGO_INCREMENTAL: "0"
    steps:
      # Forgejo's runner needs Node.js in the container before any action.
      - name: Install the tools
        run: |
          apt-get update
          apt-get install --yes --no-install-recommends chromium default-jdk-headless golang-go nodejs npm python3-venv shellcheck
          rustup component add clippy rustfmt
          git config --global --add safe.directory "$GITHUB_WORKSPACE"
      - uses: actions/checkout@v4
      - run: make lint test test-console test-aws
      - run: make check-accuracy

  image:
    needs: test
    runs-on: ubuntu-latest
    env:
      REGISTRY: ${{ vars.IMAGE_REGISTRY }}
      IMAGE: ${{ vars.IMAGE_REGISTRY }}/${{ vars.IMAGE_NAME }}
    steps:
      - uses: actions/checkout@v4
      - name: Build
        env:
          CA_CERTS: ${{ secrets.CA_CERTS }}
        run: >
          docker build --tag "agentyzer:run-$GITHUB_RUN_ID" --secret id=ca-certs,env=CA_CERTS
          --build-arg "AGENTYZER_BUILD=$GITHUB_RUN_NUMBER" .
      - name: Try it on the example
        run: |
          tar -c examples | docker run --rm --interactive --workdir /tmp --entrypoint sh "agentyzer:run-$GITHUB_RUN_ID" \
            -c 'tar -x && agentyzer scan examples/orders --advisories examples/advisories --offline' >scan.txt
          grep 'src/receipt.js' scan.txt
      - name: Publish
        env:
          REGISTRY_USER: ${{ vars.IMAGE_REGISTRY_USER }}
          REGISTRY_TOKEN: ${{ secrets.IMAGE_REGISTRY_TOKEN }}
        run: |
          tags=$(.ci/image-tags.sh "$GITHUB_REF")
          if [ -z "$REGISTRY_TOKEN" ]; then
            echo "Not published: there is no IMAGE_REGISTRY_TOKEN, as in a fork's pull request."
            exit
          fi
          DOCKER_CONFIG=$(mktemp -d) && export DOCKER_CONFIG
          trap 'rm -rf "$DOCKER_CONFIG"' EXIT
          printenv REGISTRY_TOKEN | docker login "$REGISTRY" --username "$REGISTRY_USER" --password-stdin
          for tag in $tags; do
            docker tag "agentyzer:run-$GITHUB_RUN_ID" "$IMAGE:$tag"
            docker push "$IMAGE:$tag"
          done
