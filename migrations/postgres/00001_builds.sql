-- +goose Up

-- An index is its directory and its numbered blocks. Neither ever changes, and
-- an id is never used twice, so both may be cached for good.
CREATE TABLE indexes (
    id             bigint GENERATED ALWAYS AS IDENTITY PRIMARY KEY,
    format_version integer NOT NULL,
    contents       text NOT NULL, -- model.Contents as JSON
    directory      bytea NOT NULL
);
ALTER TABLE indexes ALTER directory SET STORAGE EXTERNAL;

-- No foreign key, which COPY would check row by row. Blocks come compressed,
-- and stay in their row if it fits a page.
CREATE TABLE index_blocks (
    index_id bigint NOT NULL,
    number   integer NOT NULL,
    data     bytea NOT NULL,
    PRIMARY KEY (index_id, number)
) WITH (toast_tuple_target = 8160);
ALTER TABLE index_blocks ALTER data SET STORAGE EXTERNAL;

CREATE TABLE builds (
    id                 bigint GENERATED ALWAYS AS IDENTITY PRIMARY KEY,
    build_id           text NOT NULL UNIQUE,
    name               text NOT NULL,
    index_id           bigint UNIQUE REFERENCES indexes,
    -- generation counts changes to the files; indexing is due while it is ahead.
    generation         bigint NOT NULL DEFAULT 0,
    indexed_generation bigint NOT NULL DEFAULT 0,
    -- The worker that holds lease must renew it before due_at.
    lease              text NOT NULL DEFAULT '',
    due_at             timestamptz NOT NULL,
    -- claims counts the leases that were taken and never given back.
    claims             integer NOT NULL DEFAULT 0,
    -- The version of the last indexer to finish with the build, well or not.
    indexer_version    integer NOT NULL DEFAULT 0,
    pinned             boolean NOT NULL DEFAULT false,
    created_at         timestamptz NOT NULL,
    last_used_at       timestamptz NOT NULL
);
CREATE INDEX builds_due ON builds (due_at) WHERE generation > indexed_generation;
CREATE INDEX builds_outdated ON builds (indexer_version, last_used_at DESC);

-- Every spelling that finds a build, its own ID included.
CREATE TABLE build_aliases (
    alias text NOT NULL,
    build bigint NOT NULL REFERENCES builds ON DELETE CASCADE,
    PRIMARY KEY (alias, build)
);
CREATE INDEX build_aliases_build ON build_aliases (build);

-- Every name that a crash report may know a build by.
CREATE TABLE build_names (
    name  text NOT NULL,
    build bigint NOT NULL REFERENCES builds ON DELETE CASCADE,
    PRIMARY KEY (name, build)
);
CREATE INDEX build_names_build ON build_names (build);

-- The IDs of other builds whose files a build is indexed with, uploaded or not.
CREATE TABLE build_needs (
    needed text NOT NULL,
    build  bigint NOT NULL REFERENCES builds ON DELETE CASCADE,
    PRIMARY KEY (needed, build)
);
CREATE INDEX build_needs_build ON build_needs (build);

CREATE TABLE build_labels (
    build      bigint NOT NULL REFERENCES builds ON DELETE CASCADE,
    project    text NOT NULL,
    version    text NOT NULL,
    commit_id  text NOT NULL,
    created_at timestamptz NOT NULL,
    PRIMARY KEY (build, project, version, commit_id)
);
CREATE INDEX build_labels_project ON build_labels (project, build);
CREATE INDEX build_labels_version ON build_labels (version, build);
CREATE INDEX build_labels_commit ON build_labels (commit_id, build);

-- An upload claims its original before it writes to the object store, so that
-- none is there unrecorded, and none is collected under a running upload.
CREATE TABLE originals (
    sha256     text PRIMARY KEY,
    damaged    boolean NOT NULL DEFAULT false, -- the next upload must replace the object
    claimed_at timestamptz NOT NULL
);

CREATE TABLE artifacts (
    build       bigint NOT NULL REFERENCES builds ON DELETE CASCADE,
    sha256      text NOT NULL REFERENCES originals,
    name        text NOT NULL,
    size        bigint NOT NULL,
    identity    text NOT NULL, -- symbolize.Identity as JSON
    proven      boolean NOT NULL DEFAULT false, -- it has been part of an index
    error       text NOT NULL DEFAULT '', -- why indexing rejected the file
    uploaded_at timestamptz NOT NULL,
    PRIMARY KEY (build, sha256)
);
CREATE INDEX artifacts_sha256 ON artifacts (sha256);

CREATE TABLE tokens (
    name       text PRIMARY KEY,
    scope      text NOT NULL,
    sha256     bytea NOT NULL UNIQUE,
    created_at timestamptz NOT NULL
);

-- +goose StatementBegin
CREATE FUNCTION announce_build() RETURNS trigger LANGUAGE plpgsql AS $$
BEGIN
    PERFORM pg_notify('wherefrom_builds', OLD.build_id);
    RETURN NULL;
END
$$;
-- +goose StatementEnd

CREATE TRIGGER announce_build AFTER UPDATE OF indexed_generation OR DELETE ON builds
FOR EACH ROW EXECUTE FUNCTION announce_build();
