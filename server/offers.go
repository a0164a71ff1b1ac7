package server

import (
	"cmp"
	"context"
	"encoding/hex"
	"slices"
	"strings"

	"github.com/wherefrom/wherefrom/internal/model"
	"github.com/wherefrom/wherefrom/store"
	"github.com/wherefrom/wherefrom/symbolize"
)

// Offer does what uploading the files would, for those whose bytes are stored already, and lists the others.
func (s *Service) Offer(ctx context.Context, offer model.Offer) (*model.OfferResult, error) {
	if err := normalizeOffer(offer); err != nil {
		return nil, err
	}
	var ids, known []symbolize.BuildID
	var hashes []string
	for _, file := range offer.Files {
		ids, hashes = append(ids, file.BuildID), append(hashes, file.SHA256)
	}
	held, err := s.heldFiles(ctx, ids, hashes)
	if err != nil {
		return nil, err
	}
	companions := map[symbolize.BuildID][]store.NewFile{}
	for _, offered := range offer.Files {
		file, inBuild := held[heldKey{offered.SHA256, offered.BuildID}]
		if !inBuild {
			file = held[heldKey{sha256: offered.SHA256}]
			file.Identity.BuildID = offered.BuildID
		}
		again := store.NewFile{Name: offered.Name, SHA256: file.SHA256, Size: file.Size, Identities: []symbolize.Identity{file.Identity}}
		switch {
		case !inBuild && !file.Identity.Companion:
			continue
		case !inBuild: // a .dwo file that did not change is part of each new build too
			companions[offered.BuildID] = append(companions[offered.BuildID], again)
		case file.Name != offered.Name && !file.Identity.Companion: // reports find a module by its name
			if _, err := s.store.AddFile(ctx, again); err != nil {
				return nil, err
			}
		}
		known = append(known, offered.BuildID)
	}
	for _, files := range companions {
		if _, err := s.store.AddCompanions(ctx, files); err != nil {
			return nil, err
		}
	}
	builds, err := s.store.Renew(ctx, known, offer.Labels)
	if err != nil {
		return nil, err
	}
	damaged, err := s.store.Damaged(ctx, hashes)
	if err != nil {
		return nil, err
	}
	// The builds as they are now decide, in case one was deleted meanwhile.
	has := map[heldKey]bool{}
	for _, build := range builds {
		for _, file := range build.Artifacts {
			has[heldKey{file.SHA256, build.ID}] = !slices.Contains(damaged, file.SHA256)
		}
	}
	missing := slices.DeleteFunc(offer.Files, func(f model.OfferedFile) bool { return has[heldKey{f.SHA256, f.BuildID}] })
	return &model.OfferResult{Missing: missing, Builds: builds, MaxSize: int64(s.settings.Upload.MaxUpload)}, nil
}

// heldKey is a file in a build, or with no ID in any build.
type heldKey struct {
	sha256 string
	id     symbolize.BuildID
}

func (s *Service) heldFiles(ctx context.Context, ids []symbolize.BuildID, hashes []string) (map[heldKey]store.File, error) {
	inBuilds, err := s.store.FilesOf(ctx, ids)
	if err != nil {
		return nil, err
	}
	anywhere, err := s.store.FilesHashed(ctx, hashes)
	held := map[heldKey]store.File{}
	for _, file := range inBuilds {
		held[heldKey{file.SHA256, file.Identity.BuildID}] = file
	}
	for _, file := range anywhere {
		held[heldKey{sha256: file.SHA256}] = file
	}
	return held, err
}

// normalizeOffer checks an offer, and respells its hashes and IDs in place.
func normalizeOffer(offer model.Offer) (err error) {
	switch {
	case offer.Files == nil:
		return model.Errorf(symbolize.ErrInvalid, `the body has no "files"; see /api/v1/openapi.json`)
	case len(offer.Files) > model.MaxOffered:
		return model.Errorf(symbolize.ErrTooLarge, "the offer has %d files, and the most is %d; split it", len(offer.Files), model.MaxOffered)
	}
	for i := range offer.Files {
		file := &offer.Files[i]
		if digest, err := hex.DecodeString(file.SHA256); err != nil || len(digest) != 32 {
			return model.Errorf(symbolize.ErrInvalid, "%.80q is not a SHA-256; give 64 hex digits", file.SHA256)
		}
		file.SHA256 = strings.ToLower(file.SHA256)
		file.BuildID, err = symbolize.ParseBuildID(string(file.BuildID))
		if err := cmp.Or(err, checkUpload(model.Upload{Name: file.Name})); err != nil {
			return err
		}
	}
	return offer.Check()
}
