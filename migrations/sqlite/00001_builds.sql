-- +goose Up

CREATE TABLE indexes (
    id             integer PRIMARY KEY AUTOINCREMENT,
    format_version integer NOT NULL,
    contents       text NOT NULL,
    directory      blob NOT NULL
);

CREATE TABLE index_blocks (
    index_id integer NOT NULL,
    number   integer NOT NULL,
    data     blob NOT NULL,
    PRIMARY KEY (index_id, number)
);

CREATE TABLE builds (
    id                 integer PRIMARY KEY AUTOINCREMENT,
    build_id           text NOT NULL UNIQUE,
    name               text NOT NULL,
    index_id           integer UNIQUE REFERENCES indexes,
    generation         integer NOT NULL DEFAULT 0,
    indexed_generation integer NOT NULL DEFAULT 0,
    lease              text NOT NULL DEFAULT '',
    claims             integer NOT NULL DEFAULT 0,
    indexer_version    integer NOT NULL DEFAULT 0,
    pinned             boolean NOT NULL DEFAULT false,
    due_at             timestamp NOT NULL,
    created_at         timestamp NOT NULL,
    last_used_at       timestamp NOT NULL
);
CREATE INDEX builds_due ON builds (due_at) WHERE generation > indexed_generation;
CREATE INDEX builds_outdated ON builds (indexer_version, last_used_at DESC);

CREATE TABLE build_aliases (
    alias text NOT NULL,
    build integer NOT NULL REFERENCES builds ON DELETE CASCADE,
    PRIMARY KEY (alias, build)
);
CREATE INDEX build_aliases_build ON build_aliases (build);

CREATE TABLE build_names (
    name  text NOT NULL,
    build integer NOT NULL REFERENCES builds ON DELETE CASCADE,
    PRIMARY KEY (name, build)
);
CREATE INDEX build_names_build ON build_names (build);

CREATE TABLE build_needs (
    needed text NOT NULL,
    build  integer NOT NULL REFERENCES builds ON DELETE CASCADE,
    PRIMARY KEY (needed, build)
);
CREATE INDEX build_needs_build ON build_needs (build);

CREATE TABLE build_labels (
    build      integer NOT NULL REFERENCES builds ON DELETE CASCADE,
    project    text NOT NULL,
    version    text NOT NULL,
    commit_id  text NOT NULL,
    created_at timestamp NOT NULL,
    PRIMARY KEY (build, project, version, commit_id)
);
CREATE INDEX build_labels_project ON build_labels (project, build);
CREATE INDEX build_labels_version ON build_labels (version, build);
CREATE INDEX build_labels_commit ON build_labels (commit_id, build);

CREATE TABLE originals (
    sha256     text PRIMARY KEY,
    damaged    boolean NOT NULL DEFAULT false,
    claimed_at timestamp NOT NULL
);

CREATE TABLE artifacts (
    build       integer NOT NULL REFERENCES builds ON DELETE CASCADE,
    sha256      text NOT NULL REFERENCES originals,
    name        text NOT NULL,
    size        integer NOT NULL,
    identity    text NOT NULL,
    proven      boolean NOT NULL DEFAULT false,
    error       text NOT NULL DEFAULT '',
    uploaded_at timestamp NOT NULL,
    PRIMARY KEY (build, sha256)
);
CREATE INDEX artifacts_sha256 ON artifacts (sha256);

CREATE TABLE tokens (
    name       text PRIMARY KEY,
    scope      text NOT NULL,
    sha256     blob NOT NULL UNIQUE,
    created_at timestamp NOT NULL
);
