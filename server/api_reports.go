package server

import (
	"cmp"
	"io"
	"net/http"

	"github.com/wherefrom/wherefrom/internal/model"
	"github.com/wherefrom/wherefrom/symbolize"
	"github.com/wherefrom/wherefrom/symbolize/profile"
	"github.com/wherefrom/wherefrom/symbolize/report"
	"github.com/wherefrom/wherefrom/symbolize/stack"
)

func (a *api) reportRoutes() {
	a.route(http.MethodPost, "/reports", readers, a.postReport)
}

// A ReportEncoding is a form that a report can be written in.
type ReportEncoding struct {
	ContentType string
	Write       func(io.Writer, *stack.Report) error
}

// EncodingOf finds the form that ?format= or --format names.
func EncodingOf(format string) (ReportEncoding, error) {
	switch format {
	case "json":
		return ReportEncoding{typeJSON[0], func(w io.Writer, r *stack.Report) error { return r.WriteJSON(w) }}, nil
	case "text":
		return ReportEncoding{typeText[0], func(w io.Writer, r *stack.Report) error {
			_, err := w.Write(r.AppendText(nil))
			return err
		}}, nil
	case "pprof":
		return ReportEncoding{"application/octet-stream", profile.WritePprof}, nil
	case "folded":
		return ReportEncoding{typeText[0], profile.WriteFolded}, nil
	}
	return ReportEncoding{}, model.Errorf(symbolize.ErrInvalid, "format=%.40q is none of json, text, pprof and folded", format)
}

func (a *api) postReport(w *reply, r *http.Request) error {
	return a.sendReport(w, r, func(q *query) (*report.Parsed, error) {
		return a.ParseReport(r.Context(), requestBody{r.Body}, r.ContentLength, model.SelectBuilds(q.Values, report.Selection{}))
	})
}

// sendReport checks the query before it has the stacks read, and answers with them resolved.
func (a *api) sendReport(w *reply, r *http.Request, read func(*query) (*report.Parsed, error)) error {
	q := queryOf(r)
	encoding, err := EncodingOf(cmp.Or(q.Get("format"), "json"))
	context := q.context()
	if err := cmp.Or(q.err, err); err != nil {
		return err
	}
	parsed, err := read(q)
	if err != nil {
		return err
	}
	resolved, err := a.ResolveReport(r.Context(), parsed)
	if err != nil {
		return err
	}
	if err := a.QuoteReport(r.Context(), resolved, context); err != nil {
		return err
	}
	w.Header().Set("Content-Type", encoding.ContentType)
	w.Header()["X-Content-Type-Options"] = noSniff
	return encoding.Write(w, resolved)
}
