package server

import (
	"context"
	"errors"
	"io"
	"io/fs"
	"time"

	"github.com/wherefrom/wherefrom/internal/model"
	"github.com/wherefrom/wherefrom/internal/unpack"
	"github.com/wherefrom/wherefrom/symbolize"
	"github.com/wherefrom/wherefrom/symbolize/formats"
	"github.com/wherefrom/wherefrom/symbolize/report"
	"github.com/wherefrom/wherefrom/web"
)

// A drop is the files that a person gave the home page at once, without saying what each is.
type drop struct {
	*Service
	by       *model.Token
	labels   model.Labels
	receipts []Receipt
	report   *Spooled
}

// TakeDrop ingests the binaries first, since a core is unwound with them.
func (s pageService) TakeDrop(ctx context.Context, by *model.Token, labels model.Labels, next web.NextFile) ([]model.Build, *report.Parsed, error) {
	d := &drop{Service: s.Service, by: by, labels: labels}
	defer func() {
		if d.report != nil {
			_ = d.report.Close() // what is left over is tidied hourly
		}
	}()
	for {
		name, content, err := next()
		if errors.Is(err, io.EOF) {
			break
		} else if err != nil {
			return nil, nil, err
		}
		if err := d.take(ctx, name, content); err != nil {
			return nil, nil, err
		}
	}
	wait := s.settings.Upload.UploadWait
	if d.report == nil {
		wait = min(wait, 5*time.Second) // a build's page shows that it is being indexed
	}
	builds, err := s.Await(ctx, wait, d.receipts...)
	if err != nil || d.report == nil {
		return builds, nil, err
	}
	selection := report.Selection{Project: labels.Project, Version: labels.Version}
	for _, build := range builds {
		selection.BuildIDs = append(selection.BuildIDs, string(build.ID))
	}
	parsed, err := s.ParseReport(ctx, io.NewSectionReader(d.report, 0, d.report.Size), d.report.Size, selection)
	return builds, parsed, err
}

// take ingests a binary or a package, and keeps any other file as the report.
func (d *drop) take(ctx context.Context, name string, content io.Reader) error {
	limit := d.settings.Upload.Limit()
	if most := d.settings.Reports.MaxReport; most > limit.Size {
		limit = Limit{most, "WHEREFROM_MAX_REPORT"}
	}
	file, err := d.Spool(content, limit)
	if err != nil {
		return err
	}
	defer func() {
		if file != d.report {
			_ = file.Close() // what is left over is tidied hourly
		}
	}()
	_, err = formats.IdentifyFile(file.Name())
	binary, mayUpload := !errors.Is(err, symbolize.ErrUnsupported), d.by.Scope.Includes(model.ScopeUpload)
	if binary && !mayUpload {
		return model.Errorf(model.ErrForbidden, "%s is a binary, and the token %q may not upload; sign in as an admin, or use `wherefrom upload`", name, d.by.Name)
	}
	if binary || mayUpload && d.isPacked(file) {
		receipts, err := d.Receive(ctx, io.NewSectionReader(file, 0, file.Size), model.Upload{Name: name, Labels: d.labels})
		if d.receipts = append(d.receipts, receipts...); binary || !errors.Is(err, symbolize.ErrUnsupported) { // a pprof profile is packed too
			return err
		}
	}
	if d.report != nil {
		return model.Errorf(symbolize.ErrInvalid, "%s is the second file that is no binary; drop one core, profile or log at a time", name)
	}
	d.report = file
	return nil
}

// isPacked reports whether a file is an archive or is compressed, by its first member alone.
func (d *drop) isPacked(file *Spooled) bool {
	packed := true
	walker := unpack.Walker{Limits: d.settings.Upload.Limits, MaxInflated: d.settings.Indexing.MaxInflated, TempDir: d.spoolDir}
	_ = walker.Walk("", io.NewSectionReader(file, 0, file.Size), func(member unpack.Member) error {
		packed = !member.Verbatim
		return fs.SkipAll
	})
	return packed
}
