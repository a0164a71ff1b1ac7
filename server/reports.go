package server

import (
	"bufio"
	"context"
	"errors"
	"io"
	"slices"
	"strings"

	"github.com/wherefrom/wherefrom/internal/model"
	"github.com/wherefrom/wherefrom/symbolize"
	"github.com/wherefrom/wherefrom/symbolize/formats"
	"github.com/wherefrom/wherefrom/symbolize/report"
	"github.com/wherefrom/wherefrom/symbolize/stack"
)

// ReportSettings bound crash reports and profiles.
type ReportSettings struct {
	MaxTextReport model.Size `default:"64MiB" placeholder:"SIZE" help:"Largest crash text or log (${default})."`
	MaxReport     model.Size `default:"16GiB" placeholder:"SIZE" help:"Largest core or profile (${default})."`
}

// profileAllowance is how many times the addresses of a request a core or profile may hold, as it cannot be split.
const profileAllowance = 10

// ParseReport reads a crash text, core or profile into raw stacks. size is -1 if it is unknown.
// A core holds secrets, so the content is on disk, in a private file, only until this returns.
func (s *Service) ParseReport(ctx context.Context, content io.Reader, size int64, builds report.Selection) (*report.Parsed, error) {
	settings := s.settings.Reports
	limit, allowance := Limit{settings.MaxReport, "WHEREFROM_MAX_REPORT"}, profileAllowance
	if err := limit.Check(size); err != nil {
		return nil, err
	}
	buffered := bufio.NewReader(content)
	head, err := buffered.Peek(buffered.Size())
	if err != nil && !errors.Is(err, io.EOF) {
		return nil, err
	}
	if report.IsText(head) {
		limit, allowance = Limit{settings.MaxTextReport, "WHEREFROM_MAX_TEXT_REPORT"}, 1
	}
	if err := limit.Check(size); err != nil {
		return nil, err
	}
	spooled, err := s.spoolThrough(io.Discard, buffered, limit)
	if err != nil {
		return nil, err
	}
	defer func() {
		if err := spooled.Close(); err != nil {
			s.log.Warn().Err(err).Msg("removing a report's file")
		}
	}()
	mapped, err := formats.Map(spooled.Name())
	if err != nil {
		return nil, spoolError(err)
	}
	defer func() { _ = mapped.Close() }() // it was only read

	parsed, err := withLibrary(s.library, func() (*report.Parsed, error) {
		return report.ParseLimited(ctx, s.library, mapped.Data, builds, int64(settings.MaxTextReport))
	})
	if errors.Is(err, report.ErrNoStack) {
		return nil, model.Errorf(symbolize.ErrDamaged, "%w", err)
	} else if err != nil {
		return nil, err
	}
	if most := allowance * s.settings.Lookup.MaxAddresses; parsed.Len() > most {
		return nil, model.Errorf(symbolize.ErrTooLarge, "the report has %d frames, and the most is %d; "+
			"send a part of it, or raise the server's WHEREFROM_MAX_ADDRESSES", parsed.Len(), most)
	}
	return parsed, nil
}

// ResolveReport resolves raw stacks with the builds that there are now.
func (s *Service) ResolveReport(ctx context.Context, parsed *report.Parsed) (*stack.Report, error) {
	resolved, err := withLibrary(s.library, func() (*stack.Report, error) { return parsed.Resolve(ctx, s.library) })
	return resolved, ownFault(err)
}

// List makes library a report.Library.
func (l *library) List(ctx context.Context, filter report.Filter) ([]stack.Candidate, error) {
	labels := model.Labels{Project: filter.Project, Version: filter.Version}
	if err := labels.Check(); err != nil {
		return nil, err
	}
	if model.CheckText("", filter.Name) != nil || model.CheckText("", filter.ID) != nil {
		return nil, nil // no upload can have had it
	}
	if filter.ID != "" {
		build, err := l.store.Build(ctx, symbolize.NormalizeAlias(filter.ID))
		if errors.Is(err, model.ErrNotFound) {
			return nil, nil
		} else if err != nil {
			return nil, err
		}
		return []stack.Candidate{candidateOf(build)}, nil
	}
	list, err := l.store.Builds(ctx, model.BuildFilter{Labels: labels, Name: filter.Name, Limit: filter.Limit})
	if err != nil {
		return nil, err
	}
	candidates := make([]stack.Candidate, len(list.Builds))
	for i := range list.Builds {
		candidates[i] = candidateOf(&list.Builds[i])
	}
	return candidates, nil
}

func candidateOf(build *model.Build) stack.Candidate {
	c := stack.Candidate{BuildID: build.ID}
	names := []string{build.Name, build.SOName}
	for _, artifact := range build.Artifacts {
		names = append(names, artifact.Name)
	}
	for _, name := range names {
		if name = strings.TrimSuffix(name, ".debug"); name != "" && !slices.Contains(c.Names, name) {
			c.Names = append(c.Names, name)
		}
	}
	if len(build.Labels) > 0 {
		c.Label = build.Labels[0].String()
	}
	return c
}
