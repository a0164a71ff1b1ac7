package heapprof_test

import (
	"bytes"
	"errors"
	"slices"
	"strings"
	"testing"

	"github.com/google/go-cmp/cmp"
	"pgregory.net/rapid"

	"github.com/wherefrom/wherefrom/internal/testkit"
	"github.com/wherefrom/wherefrom/symbolize"
	"github.com/wherefrom/wherefrom/symbolize/heapprof"
)

func fixture(t testing.TB, name string) []byte {
	return testkit.ReadFixture(t, "../ghc/testdata/"+name+".xz")
}

func parse(t testing.TB, data []byte) *heapprof.Profile {
	t.Helper()
	p, err := heapprof.Parse(data)
	if p == nil {
		t.Fatal("no profile:", err)
	}
	return p
}

func sizes(p *heapprof.Profile) map[string][]int64 {
	byBand := map[string][]int64{}
	for _, band := range p.Bands {
		for _, sample := range band.Series {
			byBand[band.Name] = append(byBand[band.Name], sample.Bytes)
		}
	}
	return byBand
}

func TestBothFormatsOfOneRunAgree(t *testing.T) {
	for _, version := range []string{"9.6", "9.10"} {
		hp, eventlog := parse(t, fixture(t, version+"/ledger.hp")), parse(t, fixture(t, version+"/ledger.eventlog"))
		if diff := cmp.Diff(sizes(hp), sizes(eventlog)); diff != "" || len(hp.Bands) < 20 || hp.Warnings != nil || eventlog.Warnings != nil {
			t.Errorf("%s: %d bands, %q, %q\n%s", version, len(hp.Bands), hp.Warnings, eventlog.Warnings, diff)
		}
	}
}

const small = `JOB "shop +RTS -hi"
DATE "Sat Jan  2 13:33 2027"
SAMPLE_UNIT "seconds"
VALUE_UNIT "bytes"
BEGIN_SAMPLE 0.00
END_SAMPLE 0.00
BEGIN_SAMPLE 1.50
0x10	24
END_SAMPLE 1.50
MARK 1.75
BEGIN_SAMPLE 2.00
0x2A	100
(12)go/Main.CAF 2	8
END_SAMPLE 2.00
BEGIN_SAMPLE 3.00
0x2A	50
END_SAMPLE 3.00
BEGIN_SAMPLE 4.00
0x2A	60
END_SAMPLE 4.00
BEGIN_SAMPLE 5.00
0x10	32
END_SAMPLE 5.00
BEGIN_SAMPLE 6.00
END_SAMPLE 6.00
`

func at(seconds float64, size int64) heapprof.Sample {
	return heapprof.Sample{Seconds: seconds, Bytes: size}
}

func TestBandsAreLargestFirstWithZerosAroundTheirGaps(t *testing.T) {
	type band struct {
		Name   string
		Table  symbolize.Address
		Peak   int64
		Series []heapprof.Sample
	}
	want := []band{
		{"0x2A", 0x2a, 100, []heapprof.Sample{at(1.5, 0), at(2, 100), at(3, 50), at(4, 60), at(5, 0)}},
		{"0x10", 0x10, 32, []heapprof.Sample{at(1.5, 24), at(2, 0), at(4, 0), at(5, 32)}},
		{"(12)go/Main.CAF 2", 0, 8, []heapprof.Sample{at(1.5, 0), at(2, 8), at(3, 0), at(5, 0)}},
	}
	for how, text := range map[string]string{
		"as written":        small,
		"BOM and CRLF":      "\ufeff" + strings.ReplaceAll(small, "\n", "\r\n"),
		"blank lines":       "\n" + strings.ReplaceAll(small, "\n", "\n\n"),
		"tabs made spaces":  strings.ReplaceAll(small, "\t", "    "),
		"no last line end":  strings.TrimSpace(small),
		"a comma for a dot": strings.NewReplacer(".00", ",00", ".50", ",50").Replace(small),
	} {
		p := parse(t, []byte(text))
		var got []band
		for _, b := range p.Bands {
			got = append(got, band{b.Name, b.Table, b.Peak, b.Series})
		}
		if diff := cmp.Diff(want, got); diff != "" || p.Warnings != nil {
			t.Errorf("%s: %q\n%s", how, p.Warnings, diff)
		}
	}
}

func TestACutOffProfileGivesItsGoodPartAndSaysSo(t *testing.T) {
	for _, name := range []string{"9.10/ledger.hp", "9.10/ledger.eventlog"} {
		data := fixture(t, name)
		whole := sizes(parse(t, data))
		rapid.Check(t, func(r *rapid.T) {
			cut := data[:len(data)-rapid.IntRange(1, min(len(data)-8, 8000)).Draw(r, "lost")]
			p, err := heapprof.Parse(cut)
			if p == nil {
				if !errors.Is(err, symbolize.ErrDamaged) && !errors.Is(err, symbolize.ErrInvalid) {
					r.Fatalf("got the error %v", err)
				}
				return
			}
			// A .hp file has no mark at its end, so one that ends between samples is whole.
			open := bytes.LastIndex(cut, []byte("BEGIN_SAMPLE ")) > bytes.LastIndex(cut, []byte("END_SAMPLE"))
			if (p.Format == "eventlog" || open) && len(p.Warnings) != 1 {
				r.Fatalf("the warnings are %q", p.Warnings)
			}
			for band, series := range sizes(p) {
				for _, size := range series {
					if size != 0 && !slices.Contains(whole[band], size) {
						r.Fatalf("%s has %v, and in the whole profile %v", band, series, whole[band])
					}
				}
			}
		})
	}
}

func TestDamage(t *testing.T) {
	p := parse(t, []byte(strings.Replace(small, "0x2A\t50", "0x2A\t5?", 1)))
	if len(p.Warnings) != 1 || !strings.Contains(p.Warnings[0], "line 16") || p.Bands[0].Peak != 100 {
		t.Errorf("got %+v", p)
	}
	for text, want := range map[string]error{
		"hdrbhetbetb\x00\x00\x01":      symbolize.ErrDamaged,
		"hdrbhetbhetehdredatb\xff\xff": symbolize.ErrInvalid,
		"hdrbhetbhetehdredatb\x00\x07": symbolize.ErrDamaged,
		"JOB \"shop\"\n":               symbolize.ErrInvalid,
		"a log that mentions a JOB":    nil,
	} {
		if p, err := heapprof.Parse([]byte(text)); p != nil || !errors.Is(err, want) {
			t.Errorf("%q: got %v, %v", text, p, err)
		}
	}
}

func FuzzParse(f *testing.F) {
	f.Add([]byte(small))
	f.Add([]byte("hdrbhetbetb\x00\x00\xa2\x00\x00\x00\x00\x00\x00\x00\x00\x00\x00ete\x00etb\x00\x00\xa4\xff\xff\x00\x00\x00\x00\x00\x00\x00\x00ete\x00" +
		"etb\x00\x00\xa9\xff\xff\x00\x00\x00\x00\x00\x00\x00\x00ete\x00hetehdredatb\x00\xa212345678" +
		"\x00\xa412345678\x00\x0d\x00\x00\x00\x00\x00\x00\x00\x00\x180x1\x00" +
		"\x00\xa912345678\x00\x15\x00\x00\x00\x00\x00\x00\x00\x01a\x001\x00t\x00l\x00M\x00:\x00\xff\xff"))
	f.Fuzz(func(t *testing.T, data []byte) {
		p, _ := heapprof.Parse(data)
		for i := 0; p != nil && i < len(p.Bands); i++ {
			if b := p.Bands[i]; b.Peak < 0 || len(b.Series) == 0 || i > 0 && b.Peak > p.Bands[i-1].Peak {
				t.Fatalf("band %d is %+v", i, b)
			}
		}
	})
}
