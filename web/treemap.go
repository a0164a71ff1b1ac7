package web

import (
	"regexp"
	"sync"

	"github.com/dustin/go-humanize"

	"github.com/wherefrom/wherefrom/symbolize"
)

// A box is a rectangle in shares of a picture's width and height.
type box struct{ X, Y, Width, Height float64 }

// A tile is a module in the picture of code size.
type tile struct {
	box
	Name, Size, Link string
	Label            []string // in parts, between which a line may break
	Colour           int
	weight           float64
}

const (
	maxTiles = 24
	colours  = 10 // in the style sheet
	// treemapAspect is the picture's usual width over its height, for which tiles come out square.
	treemapAspect = 2.2
)

var labelParts = sync.OnceValue(func() *regexp.Regexp { return regexp.MustCompile(`[^._:]*[._:]+|[^._:]+`) })

// treemap draws the largest modules to scale. The modules come largest first.
func treemap(id symbolize.BuildID, modules []group) []tile {
	var tiles []tile
	for _, m := range modules {
		if m.Code > 0 && m.Name != "" && len(tiles) < maxTiles {
			tiles = append(tiles, tile{
				Name: m.Name, Label: labelParts().FindAllString(splitPath(m.Name).Main, 12), Size: humanize.IBytes(m.Code),
				Link: link(buildPath(id)+"/symbols", "module", m.Name), Colour: len(tiles) % colours, weight: float64(m.Code),
			})
		}
	}
	divide(tiles, box{0, 0, 1, 1})
	return tiles
}

// Roomy says whether a label fits.
func (t tile) Roomy() bool { return t.Width > 0.04 && t.Height > 0.07 }

// divide gives each tile its share of a box, by cutting the longer side where half of the weight is.
func divide(tiles []tile, b box) {
	if len(tiles) < 2 {
		for i := range tiles {
			tiles[i].box = b
		}
		return
	}
	var total float64
	for _, t := range tiles {
		total += t.weight
	}
	cut, before := 1, tiles[0].weight
	for ; cut < len(tiles)-1 && before+tiles[cut].weight/2 < total/2; cut++ {
		before += tiles[cut].weight
	}
	one, other := b, b
	if share := before / total; b.Width*treemapAspect > b.Height {
		one.Width *= share
		other.X, other.Width = b.X+one.Width, b.Width-one.Width
	} else {
		one.Height *= share
		other.Y, other.Height = b.Y+one.Height, b.Height-one.Height
	}
	divide(tiles[:cut], one)
	divide(tiles[cut:], other)
}
