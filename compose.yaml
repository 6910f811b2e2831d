# Settings come from your shell or from .env; docs/deploying.md has the steps.
services:
  analyzer:
    build:
      context: .
      secrets: [ca-certs]
    image: agentyzer
    ports: ["127.0.0.1:8000:8000"]
    restart: unless-stopped
    env_file:
      - {path: .env, required: false}
    environment:
      AGENTYZER_SERVICE_TOKEN: ${AGENTYZER_SERVICE_TOKEN:?make one with `openssl rand -hex 32`}
      LLM_BACKEND: ${LLM_BACKEND:-ollama}
      # A shell's OLLAMA_HOST is often where Ollama listens, like 0.0.0.0, and it wins over .env.
      OLLAMA_HOST: ${CONTAINER_OLLAMA_HOST:-${OLLAMA_HOST:-http://host.docker.internal:11434}}
    extra_hosts: ["host.docker.internal:host-gateway"]
    volumes:
      - ./config:/app/config:ro
      - data:/app/data
      - repos:/app/repos
    cap_drop: [ALL]
    security_opt: ["no-new-privileges:true"]

volumes:
  data:
  repos:

secrets:
  ca-certs:
    file: ${CA_CERTS_FILE:-/dev/null}
