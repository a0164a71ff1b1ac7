# wherefrom on Postgres and SeaweedFS. Make the secrets once, then start it:
#
#   deploy/make-env.sh && docker compose up -d --wait
name: wherefrom

services:
  wherefrom:
    build: .
    restart: unless-stopped
    ports: ["127.0.0.1:7380:7380"]
    environment:
      WHEREFROM_ADMIN_TOKEN: ${WHEREFROM_ADMIN_TOKEN:?run deploy/make-env.sh}
      WHEREFROM_DATABASE_URL: postgres://wherefrom@postgres:5432/wherefrom?sslmode=disable
      PGPASSWORD: ${POSTGRES_PASSWORD:?run deploy/make-env.sh}
      WHEREFROM_S3_ENDPOINT: http://seaweedfs:8333
      WHEREFROM_S3_BUCKET: wherefrom
      AWS_ACCESS_KEY_ID: wherefrom
      AWS_SECRET_ACCESS_KEY: ${S3_SECRET_KEY:?run deploy/make-env.sh}
    volumes: ["spool:/data"]
    read_only: true
    cap_drop: [ALL]
    security_opt: ["no-new-privileges:true"]
    stop_grace_period: 30s
    healthcheck:
      test: [CMD, wherefrom, health]
      interval: 5s
      timeout: 6s
      retries: 12
    depends_on:
      postgres: {condition: service_healthy}
      seaweedfs: {condition: service_healthy}

  postgres:
    image: postgres:17.6-bookworm
    restart: unless-stopped
    environment:
      POSTGRES_USER: wherefrom
      POSTGRES_DB: wherefrom
      POSTGRES_PASSWORD: ${POSTGRES_PASSWORD:?run deploy/make-env.sh}
    volumes: ["postgres:/var/lib/postgresql/data"]
    shm_size: 256mb
    healthcheck:
      # Over TCP, because the server that first sets up the database listens only on a socket.
      test: [CMD, pg_isready, -h, 127.0.0.1, -p, "5432", -U, wherefrom]
      interval: 2s
      retries: 30

  seaweedfs:
    image: chrislusf/seaweedfs:4.18
    restart: unless-stopped
    entrypoint: [weed]
    command:
      - mini
      - -dir=/data
      - -ip=seaweedfs
      - -ip.bind=0.0.0.0
      - -s3.port=8333
      - -master.telemetry=false
      - -admin.ui=false
      - -webdav=false
      - -s3.port.iceberg=0
    environment:
      AWS_ACCESS_KEY_ID: wherefrom
      AWS_SECRET_ACCESS_KEY: ${S3_SECRET_KEY:?run deploy/make-env.sh}
      WEED_MASTER_VOLUME_GROWTH_COPY_1: "1" # one volume at a time, so that a small disk will do
    volumes: ["seaweedfs:/data"]
    healthcheck:
      test: [CMD, wget, -q, -O, /dev/null, "http://127.0.0.1:8333/healthz"]
      interval: 2s
      retries: 30

volumes:
  postgres:
  seaweedfs:
  spool:
