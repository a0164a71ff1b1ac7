package store

import (
	"cmp"
	"context"
	"encoding/json"
	"slices"
	"strings"

	"github.com/wherefrom/wherefrom/internal/model"
	"github.com/wherefrom/wherefrom/symbolize"
)

// File is an artifact with what indexing needs to know of it.
type File struct {
	model.Artifact
	Identity symbolize.Identity
	// Proven says that the file has been part of its build's index.
	Proven bool

	build int64
}

// NewFile is an upload whose original is stored.
type NewFile struct {
	Name   string
	SHA256 string
	Size   int64
	Labels model.Labels
	// Identities has an entry, with its BuildID set, for each build in the file.
	Identities []symbolize.Identity
}

// Added is the effect of an upload.
type Added struct {
	// Builds lists the file's own builds, then those that it changed by being needed.
	Builds []symbolize.BuildID
	// New is false if every build had the file already.
	New bool
}

// selectFiles returns the artifacts a that the clause selects, in the order of their hashes.
func selectFiles(ctx context.Context, db querier, where string, args ...any) ([]File, error) {
	var files []File
	err := eachRow(ctx, db, `SELECT a.build, a.sha256, a.name, a.size, a.identity, a.proven, a.error, a.uploaded_at
		FROM artifacts a WHERE `+where+` ORDER BY a.sha256`, args, func(r row) error {
		var f File
		var identity []byte
		if err := r.Scan(&f.build, &f.SHA256, &f.Name, &f.Size, &identity, &f.Proven, &f.Error, &f.UploadedAt); err != nil {
			return err
		}
		err := json.Unmarshal(identity, &f.Identity)
		f.Executable, f.DebugInfo, f.UploadedAt = f.Identity.Executable, f.Identity.DebugInfo, f.UploadedAt.UTC()
		files = append(files, f)
		return err
	})
	return files, err
}

func acceptedFiles(ctx context.Context, db querier, id symbolize.BuildID) ([]File, error) {
	return selectFiles(ctx, db, `a.error = '' AND a.build = (SELECT id FROM builds WHERE build_id = $1)`, id)
}

// Files returns the files of a build, without the rejected ones. An unknown build has none.
func (s *Store) Files(ctx context.Context, id symbolize.BuildID) ([]File, error) {
	return acceptedFiles(ctx, s.reader, id)
}

// CheckClash returns model.ErrConflict if a new file is not of the same program as a build's files.
func CheckClash(name string, identity symbolize.Identity, files []File) error {
	for _, file := range files {
		if clash := identity.Clash(file.Identity); clash != nil {
			return model.Errorf(model.ErrConflict, "%s clashes with %s, which has the same build ID %s: %v. "+
				"Link it with an ID of its own (-Wl,--build-id=sha1), or replace the old build after `wherefrom builds delete %[3]s`",
				name, file.Name, identity.BuildID, clash)
		}
	}
	return nil
}

// AddFile adds a file to each of its builds, or to none, and has them indexed.
func (s *Store) AddFile(ctx context.Context, file NewFile) (Added, error) {
	var added Added
	// A build and one that it needs are locked together, so whichever comes second sees the first.
	var locks []string
	for _, identity := range file.Identities {
		added.Builds = append(added.Builds, identity.BuildID)
		locks = append(locks, string(identity.BuildID))
		for _, needed := range identity.Needs {
			locks = append(locks, string(needed))
		}
	}
	var due []symbolize.BuildID
	err := s.transact(ctx, func(tx transaction) error {
		if err := s.dialect.lock(ctx, tx.Tx, locks); err != nil {
			return err
		}
		for _, identity := range file.Identities {
			changed, err := addToBuild(ctx, tx, file, identity)
			if err != nil {
				return err
			}
			due = append(due, changed...)
		}
		return nil
	})
	if err != nil {
		return Added{}, err
	}
	for _, id := range due {
		if !slices.Contains(added.Builds, id) {
			added.Builds = append(added.Builds, id)
		}
	}
	added.New = len(due) > 0
	s.enqueue(ctx, due...)
	return added, nil
}

// addToBuild returns the builds that need indexing because of the file.
func addToBuild(ctx context.Context, tx transaction, file NewFile, identity symbolize.Identity) ([]symbolize.BuildID, error) {
	files, err := acceptedFiles(ctx, tx, identity.BuildID)
	if err != nil {
		return nil, err
	}
	if err := CheckClash(file.Name, identity, files); err != nil {
		return nil, err
	}
	known := slices.ContainsFunc(files, func(f File) bool { return f.SHA256 == file.SHA256 })
	if !known {
		files = append(files, File{Artifact: model.Artifact{Name: file.Name, SHA256: file.SHA256}, Identity: identity})
	}
	var build int64
	err = tx.QueryRowContext(ctx, `
		INSERT INTO builds (build_id, name, due_at, created_at, last_used_at) VALUES ($1, $2, $3, $3, $3)
		ON CONFLICT (build_id) DO UPDATE SET name = excluded.name, last_used_at = excluded.last_used_at
		RETURNING id`, identity.BuildID, buildName(files), now()).Scan(&build)
	if err != nil {
		return nil, err
	}
	if err := addKeys(ctx, tx, build, file, identity); err != nil || known {
		return nil, err
	}
	encoded, err := json.Marshal(identity)
	if err != nil {
		return nil, err
	}
	// A rejected file gets another try, since a limit may have been raised.
	_, err = tx.ExecContext(ctx, `
		INSERT INTO artifacts (build, sha256, name, size, identity, uploaded_at) VALUES ($1, $2, $3, $4, $5, $6)
		ON CONFLICT (build, sha256) DO UPDATE
		SET name = excluded.name, identity = excluded.identity, uploaded_at = excluded.uploaded_at, error = ''`,
		build, file.SHA256, file.Name, file.Size, string(encoded), now())
	if err != nil {
		return nil, err
	}
	return column[symbolize.BuildID](ctx, tx, `
		UPDATE builds SET generation = generation + 1, due_at = $3
		WHERE id IN (SELECT build FROM build_needs WHERE needed = $2 UNION SELECT CAST($1 AS bigint))
		RETURNING build_id`, build, identity.BuildID, now().Add(leaseTime))
}

const insertLabels = `INSERT INTO build_labels (build, project, version, commit_id, created_at)
	VALUES ($1, $2, $3, $4, $5) ON CONFLICT DO NOTHING`

// addKeys records everything that a build can be found by.
func addKeys(ctx context.Context, tx transaction, build int64, file NewFile, identity symbolize.Identity) error {
	type key struct{ into, value string }
	keys := []key{
		{`build_aliases (alias, build)`, string(identity.BuildID)},
		{`build_names (name, build)`, moduleName(file.Name)},
		{`build_names (name, build)`, identity.SOName},
	}
	for _, alias := range identity.Aliases {
		keys = append(keys, key{`build_aliases (alias, build)`, symbolize.NormalizeAlias(alias)})
	}
	for _, needed := range identity.Needs {
		keys = append(keys, key{`build_needs (needed, build)`, string(needed)})
	}
	for _, k := range keys {
		// A file can hold any bytes, but what no query could ask for finds nothing.
		if k.value == "" || model.CheckText("", k.value) != nil {
			continue
		}
		if _, err := tx.ExecContext(ctx, `INSERT INTO `+k.into+` VALUES ($1, $2) ON CONFLICT DO NOTHING`, k.value, build); err != nil {
			return err
		}
	}
	if file.Labels == (model.Labels{}) {
		return nil
	}
	_, err := tx.ExecContext(ctx, insertLabels, build, file.Labels.Project, file.Labels.Version, file.Labels.Commit, now())
	return err
}

func moduleName(fileName string) string {
	return cmp.Or(strings.TrimSuffix(fileName, ".debug"), fileName)
}

// buildName names a build after its executable if it has one, whatever the order of uploads.
func buildName(files []File) string {
	rank := func(f File) int {
		switch {
		case f.Identity.Companion:
			return 2
		case f.Identity.Executable:
			return 0
		}
		return 1
	}
	return moduleName(slices.MinFunc(files, func(a, b File) int {
		return cmp.Or(cmp.Compare(rank(a), rank(b)), cmp.Compare(a.SHA256, b.SHA256))
	}).Name)
}
