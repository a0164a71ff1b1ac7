#!/bin/sh
# Writes fresh secrets for docker-compose.yml to .env, or to the given file. It never replaces one.
set -euC
file=${1:-$(dirname "$0")/../.env}
umask 077
secret() { od -An -N24 -tx1 /dev/urandom | tr -d ' \n'; }
cat >"$file" <<EOF
WHEREFROM_ADMIN_TOKEN=wf_$(secret)
POSTGRES_PASSWORD=$(secret)
S3_SECRET_KEY=$(secret)
EOF
echo "wrote $file, which has the admin token"
