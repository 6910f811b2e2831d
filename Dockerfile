# docs/deploying.md describes the image and its build arguments.

FROM debian:trixie-slim AS base
# ssh serves repositories with an ssh address. Git itself is not needed.
RUN apt-get update \
    && apt-get install --yes --no-install-recommends ca-certificates openssh-client \
    && rm -rf /var/lib/apt/lists/*
# A private authority, if one is given, is trusted by the build and by the server.
RUN --mount=type=secret,id=ca-certs \
    if [ -s /run/secrets/ca-certs ]; then \
        install -m 644 /run/secrets/ca-certs /usr/local/share/ca-certificates/private.crt \
        && update-ca-certificates; \
    fi

FROM node:22-trixie-slim AS console
COPY --from=base /etc/ssl/certs/ca-certificates.crt /etc/ssl/certs/
ENV NODE_EXTRA_CA_CERTS=/etc/ssl/certs/ca-certificates.crt
WORKDIR /src/console
COPY console/package.json console/package-lock.json ./
RUN npm ci
COPY console/ ./
RUN npm run build

FROM rust:1.95-trixie AS build
COPY --from=base /etc/ssl/certs/ca-certificates.crt /etc/ssl/certs/
WORKDIR /src
COPY . .
COPY --from=console /src/console/dist console/dist
ARG AGENTYZER_BUILD=local
RUN --mount=type=cache,target=/usr/local/cargo/registry \
    --mount=type=cache,target=/src/target \
    cargo build --locked --release && cp target/release/agentyzer /usr/local/bin/

FROM base
# A repos.yaml can hold credentials, so the configuration is mounted and never copied.
RUN useradd --uid 10001 --create-home agentyzer \
    && install -d /app/config && install -d -o agentyzer /app/data /app/repos
COPY --from=build /usr/local/bin/agentyzer /usr/local/bin/
ENV AGENTYZER_CONFIG_DIR=/app/config AGENTYZER_DATA_DIR=/app/data AGENTYZER_REPOS_DIR=/app/repos
USER 10001
WORKDIR /app
VOLUME ["/app/data", "/app/repos"]
EXPOSE 8000
HEALTHCHECK CMD ["agentyzer", "health"]
ENTRYPOINT ["agentyzer"]
CMD ["serve", "--host", "0.0.0.0", "--port", "8000"]
