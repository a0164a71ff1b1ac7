package store

import (
	"context"
	"encoding/json"
	"slices"

	"github.com/wherefrom/wherefrom/internal/model"
	"github.com/wherefrom/wherefrom/symbolize"
)

// AddCompanions is AddFile for files that complete one build, which is each one's only identity.
// A program may have thousands of .dwo files, and adding one costs as much as the build has files.
// It reports whether any was new.
func (s *Store) AddCompanions(ctx context.Context, files []NewFile) (isNew bool, err error) {
	id := files[0].Identities[0].BuildID
	var due []symbolize.BuildID
	err = s.transact(ctx, func(tx transaction) error {
		if err := s.dialect.lock(ctx, tx.Tx, []string{string(id)}); err != nil {
			return err
		}
		present, err := acceptedFiles(ctx, tx, id)
		if err != nil {
			return err
		}
		known := map[string]bool{}
		for _, file := range present {
			known[file.SHA256] = true
		}
		// Any new one among them makes the build and has it indexed.
		first := files[max(0, slices.IndexFunc(files, func(f NewFile) bool { return !known[f.SHA256] }))]
		if due, err = addToBuild(ctx, tx, first, first.Identities[0]); err != nil {
			return err
		}
		others := append(slices.DeleteFunc(present, func(f File) bool { return f.Identity.Companion }), File{Artifact: model.Artifact{Name: first.Name}, Identity: first.Identities[0]})
		for _, file := range files {
			if known[file.SHA256] {
				continue
			}
			if err := CheckClash(file.Name, file.Identities[0], others); err != nil {
				return err
			}
			if err := insertCompanion(ctx, tx, file); err != nil {
				return err
			}
		}
		return nil
	})
	if err != nil {
		return false, err
	}
	s.enqueue(ctx, due...)
	return len(due) > 0, nil
}

func insertCompanion(ctx context.Context, tx transaction, file NewFile) error {
	identity, err := json.Marshal(file.Identities[0])
	if err != nil {
		return err
	}
	_, err = tx.ExecContext(ctx, `
		INSERT INTO artifacts (build, sha256, name, size, identity, uploaded_at)
		VALUES ((SELECT id FROM builds WHERE build_id = $1), $2, $3, $4, $5, $6)
		ON CONFLICT (build, sha256) DO UPDATE SET error = ''`,
		file.Identities[0].BuildID, file.SHA256, file.Name, file.Size, string(identity), now())
	return err
}
