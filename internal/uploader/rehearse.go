package uploader

import (
	"cmp"
	"context"
	"errors"
	"io"
	"slices"
	"time"

	"github.com/wherefrom/wherefrom/internal/model"
	"github.com/wherefrom/wherefrom/internal/pairing"
	"github.com/wherefrom/wherefrom/symbolize"
	"github.com/wherefrom/wherefrom/symbolize/formats"
)

// Rehearse is Send for an empty server, without one: it indexes each build here and keeps only the summary.
func Rehearse(ctx context.Context, files []*pairing.File, labels model.Labels, maxInflated model.Size) ([]model.Build, error) {
	byID := map[symbolize.BuildID][]*pairing.File{}
	for _, file := range files {
		if file.Err == nil {
			for _, identity := range file.Identities {
				byID[identity.BuildID] = append(byID[identity.BuildID], file)
			}
		}
	}
	builds := map[symbolize.BuildID]model.Build{}
	for id, own := range byID {
		if err := ctx.Err(); err != nil {
			return nil, err
		}
		inputs := slices.Clone(own)
		for needed := range pairing.Needed(own) {
			inputs = append(inputs, byID[needed]...)
		}
		var paths []string
		for _, file := range inputs {
			paths = append(paths, file.Disk)
		}
		build := describeBuild(id, own, labels)
		summary, err := formats.Index(io.Discard, paths, formats.Options{BuildID: id, MaxInflated: int64(maxInflated)})
		if err == nil {
			build.Contents = model.ContentsOf(&summary, 0)
		} else {
			culprit := own[0]
			if blamed, ok := errors.AsType[*formats.FileError](err); ok {
				culprit, err = inputs[slices.Index(paths, blamed.Path)], blamed.Err
			}
			culprit.Err, build.State, build.Error = err, model.StateFailed, err.Error()
		}
		builds[id] = build
	}
	return judge(nil, builds), nil
}

func describeBuild(id symbolize.BuildID, files []*pairing.File, labels model.Labels) model.Build {
	now := time.Now().UTC()
	build := model.Build{ID: id, State: model.StateReady, CreatedAt: now, LastUsedAt: now}
	if labels != (model.Labels{}) {
		build.Labels = []model.Labels{labels}
	}
	for _, file := range files {
		identity := file.Identities[slices.IndexFunc(file.Identities, func(i symbolize.Identity) bool { return i.BuildID == id })]
		if identity.Executable || build.Name == "" && !identity.Companion {
			build.Name, build.Format, build.Architecture = file.Name, identity.Format, identity.Arch
		}
		build.Artifacts = append(build.Artifacts, model.Artifact{
			Name: file.Name, SHA256: file.SHA256, Size: file.Size, Executable: identity.Executable, DebugInfo: identity.DebugInfo, UploadedAt: now,
		})
	}
	build.Name = cmp.Or(build.Name, files[0].Name)
	return build
}
