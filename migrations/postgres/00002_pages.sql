-- +goose Up

-- A source file is in the object store once, whichever builds have it. It is
-- claimed before it is sent, as an original is.
CREATE TABLE sources (
    sha256     text PRIMARY KEY,
    stored     boolean NOT NULL DEFAULT false,
    claimed_at timestamptz NOT NULL
);

CREATE TABLE build_sources (
    build  bigint NOT NULL REFERENCES builds ON DELETE CASCADE,
    path   text NOT NULL, -- as the build's tables name it, cleaned
    sha256 text NOT NULL REFERENCES sources,
    PRIMARY KEY (build, path)
);
CREATE INDEX build_sources_sha256 ON build_sources (sha256);

CREATE TABLE saved_reports (
    id         text PRIMARY KEY,
    stacks     bytea NOT NULL, -- report.Parsed as JSON, compressed
    saved_by   text NOT NULL,
    saved_at   timestamptz NOT NULL,
    expires_at timestamptz -- NULL once it is shared
);
CREATE INDEX saved_reports_expiry ON saved_reports (expires_at);

CREATE TABLE sessions (
    sha256     bytea PRIMARY KEY,
    token      text REFERENCES tokens ON DELETE CASCADE, -- NULL for the admin token of the settings
    expires_at timestamptz NOT NULL
);
