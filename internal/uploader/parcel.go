package uploader

import (
	"archive/tar"
	"cmp"
	"context"
	"errors"
	"io"
	"os"
	"slices"
	"sync"

	"github.com/klauspost/compress/zstd"

	"github.com/wherefrom/wherefrom/internal/model"
	"github.com/wherefrom/wherefrom/internal/pairing"
	"github.com/wherefrom/wherefrom/symbolize"
)

// A parcel is the body of one request: a file, or a tar archive of some of a build's .dwo files,
// of which there may be thousands.
type parcel struct {
	build symbolize.BuildID
	files []*pairing.File
	size  int64
}

const (
	maxParcelFiles = 500
	maxParcelSize  = 64 << 20
)

// pack puts the largest first, so that none is left to go alone at the end.
func pack(files []*pairing.File, missing map[string][]model.OfferedFile) (parcels []*parcel) {
	open := map[symbolize.BuildID]*parcel{}
	for _, file := range files {
		id := missing[file.SHA256][0].BuildID
		p := open[id]
		if !file.IsCompanion() || p == nil || len(p.files) == maxParcelFiles || p.size+file.Size > maxParcelSize {
			p = &parcel{build: id}
			parcels = append(parcels, p)
		}
		if p.files, p.size = append(p.files, file), p.size+file.Size; file.IsCompanion() {
			open[id] = p
		}
	}
	slices.SortStableFunc(parcels, func(a, b *parcel) int { return cmp.Compare(b.size, a.size) })
	return parcels
}

var encoders = sync.Pool{New: func() any {
	encoder, _ := zstd.NewWriter(nil, zstd.WithEncoderLevel(zstd.SpeedFastest), zstd.WithEncoderConcurrency(1)) // the options are valid
	return encoder
}}

// put compresses a parcel while it goes out.
func (s *Sender) put(ctx context.Context, p *parcel) error {
	upload := model.Upload{Name: p.files[0].Name, Labels: s.Labels, BuildID: p.build}
	if len(p.files) > 1 {
		upload.Name = "split-dwarf.tar"
	}
	body, pipe := io.Pipe()
	progress := &attempt{progress: s.Progress}
	var writeErr error
	var writing sync.WaitGroup
	writing.Go(func() {
		encoder := encoders.Get().(*zstd.Encoder)
		defer encoders.Put(encoder)
		encoder.Reset(pipe)
		if writeErr = p.write(encoder, progress); writeErr == nil {
			writeErr = encoder.Close()
		}
		pipe.CloseWithError(writeErr)
	})
	result, err := s.API.UploadCompressed(ctx, upload, body, p.size)
	_ = body.Close()
	writing.Wait()
	if err == nil {
		s.note(result.Builds...)
		for _, file := range p.files {
			s.Progress.sent(file)
		}
		return nil
	}
	progress.takeBack()
	if writeErr != nil && !errors.Is(writeErr, io.ErrClosedPipe) {
		return writeErr
	}
	return err
}

func (p *parcel) write(out, progress io.Writer) error {
	if len(p.files) == 1 {
		return copyFile(io.MultiWriter(out, progress), p.files[0])
	}
	archive := tar.NewWriter(out)
	for _, file := range p.files {
		if err := archive.WriteHeader(&tar.Header{Name: file.Name, Size: file.Size, Mode: 0o600}); err != nil {
			return err
		}
		if err := copyFile(io.MultiWriter(archive, progress), file); err != nil {
			return err
		}
	}
	return archive.Close()
}

func copyFile(out io.Writer, file *pairing.File) error {
	content, err := os.Open(file.Disk)
	if err != nil {
		return err
	}
	defer content.Close()
	size, err := io.Copy(out, content)
	if err == nil && size != file.Size {
		return errors.New(file.Name + " changed while it was being uploaded")
	}
	return err
}
