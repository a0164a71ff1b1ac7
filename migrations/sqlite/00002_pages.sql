-- +goose Up

CREATE TABLE sources (
    sha256     text PRIMARY KEY,
    stored     boolean NOT NULL DEFAULT false,
    claimed_at timestamp NOT NULL
);

CREATE TABLE build_sources (
    build  integer NOT NULL REFERENCES builds ON DELETE CASCADE,
    path   text NOT NULL,
    sha256 text NOT NULL REFERENCES sources,
    PRIMARY KEY (build, path)
);
CREATE INDEX build_sources_sha256 ON build_sources (sha256);

CREATE TABLE saved_reports (
    id         text PRIMARY KEY,
    stacks     blob NOT NULL,
    saved_by   text NOT NULL,
    saved_at   timestamp NOT NULL,
    expires_at timestamp
);
CREATE INDEX saved_reports_expiry ON saved_reports (expires_at);

CREATE TABLE sessions (
    sha256     blob PRIMARY KEY,
    token      text REFERENCES tokens ON DELETE CASCADE,
    expires_at timestamp NOT NULL
);
