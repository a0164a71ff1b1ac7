package main

import (
	"context"
	"crypto/sha256"
	"encoding/hex"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
	"unicode/utf8"

	"golang.org/x/sync/errgroup"

	"github.com/wherefrom/wherefrom/internal/client"
	"github.com/wherefrom/wherefrom/internal/model"
	"github.com/wherefrom/wherefrom/symbolize"
)

// uploadSources sends the files under root that a build's tables name and the server lacks, and
// says on standard error what came of it. It waits for the build's index, which has the names.
func uploadSources(ctx context.Context, api *client.Client, build model.Build, root string) error {
	folder, err := os.OpenRoot(root)
	if err != nil {
		return fmt.Errorf("read --source-root: %w", err)
	}
	defer folder.Close()
	offer := model.SourceOffer{Files: listSources(folder)}
	if offer.Root, err = filepath.Abs(root); err != nil {
		return err
	}
	if build.State == model.StateIndexing {
		if _, err := api.AwaitBuild(ctx, string(build.ID)); err != nil {
			return err
		}
	}
	matched, sent, err := sendSources(ctx, api, string(build.ID), folder, offer)
	if err != nil {
		return fmt.Errorf("upload the sources of %s: %w", build.Name, err)
	}
	outcome := fmt.Sprintf("source files: %d, of which %d new", matched, sent)
	if matched == 0 {
		outcome = fmt.Sprintf("its tables name no file under %s; its page lists the paths that they do name", root)
	}
	fmt.Fprintln(os.Stderr, symbolize.Printable(build.Name+": "+outcome))
	return nil
}

// listSources reads no file. It leaves out what cannot be read, and links that lead out of the folder.
func listSources(folder *os.Root) []model.SourceFile {
	files := []model.SourceFile{}
	_ = fs.WalkDir(folder.FS(), ".", func(path string, entry fs.DirEntry, err error) error {
		switch {
		case err != nil:
		case entry.IsDir() && entry.Name() == ".git":
			return fs.SkipDir
		case entry.IsDir() || !utf8.ValidString(path):
		default:
			if info, err := folder.Stat(path); err == nil && info.Mode().IsRegular() && info.Size() <= int64(model.MaxSourceSize) {
				files = append(files, model.SourceFile{Path: path})
			}
		}
		return nil
	})
	return files
}

// sendSources offers the paths, then the hashes of those that are wanted, then the content that still is.
func sendSources(ctx context.Context, api *client.Client, id string, folder *os.Root, offer model.SourceOffer) (matched, sent int, err error) {
	receipt, err := api.OfferSources(ctx, id, offer)
	if err != nil || receipt.Matched == 0 {
		return 0, 0, err
	}
	// Only what was offered is read, whatever the server asks for.
	offered := map[string]*model.SourceFile{}
	for i := range offer.Files {
		offered[offer.Files[i].Path] = &offer.Files[i]
	}
	eachWanted := func(use func(*model.SourceFile, []byte) error) error {
		var group errgroup.Group
		group.SetLimit(8)
		for _, path := range receipt.Wanted {
			group.Go(func() error {
				if offered[path] == nil {
					return fmt.Errorf("the server asks for %q, which was not offered", path)
				}
				content, err := folder.ReadFile(path)
				if err != nil {
					return err
				}
				return use(offered[path], content)
			})
		}
		return group.Wait()
	}
	err = eachWanted(func(file *model.SourceFile, content []byte) error {
		digest := sha256.Sum256(content)
		file.SHA256 = hex.EncodeToString(digest[:])
		return nil
	})
	if err != nil {
		return 0, 0, err
	}
	if receipt, err = api.OfferSources(ctx, id, offer); err != nil {
		return 0, 0, err
	}
	return receipt.Matched, len(receipt.Wanted), eachWanted(func(file *model.SourceFile, content []byte) error {
		return api.PutSource(ctx, file.SHA256, content)
	})
}
