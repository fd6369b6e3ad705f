# A team's database. See docs/guides/team.md.
#
#   export KEPTWELL_DB_PASSWORD=$(openssl rand -hex 24)
#   docker compose -f examples/compose.yaml up -d --wait
#   keptwell config set database_url "postgresql://keptwell:$KEPTWELL_DB_PASSWORD@localhost/keptwell"
name: keptwell

services:
  database:
    image: pgvector/pgvector:pg18
    restart: unless-stopped
    environment:
      POSTGRES_USER: keptwell
      POSTGRES_DB: keptwell
      POSTGRES_PASSWORD: ${KEPTWELL_DB_PASSWORD:?Set it to the password for the administrator}
    command: postgres -c shared_buffers=512MB -c max_connections=200
    shm_size: 512mb
    ports:
      # The server has no TLS. Name an address for teammates only on a network that is encrypted, such as a VPN.
      - ${KEPTWELL_DB_ADDRESS:-127.0.0.1}:5432:5432
    volumes:
      - data:/var/lib/postgresql
    healthcheck:
      # Over TCP, because the server that the image runs to set itself up listens only on a socket.
      test: pg_isready -h 127.0.0.1 -U keptwell
      interval: 5s
      retries: 12

volumes:
  data:
