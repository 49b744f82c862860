package catalog

import (
	"strings"

	"github.com/gonogo-run/gonogo/internal/offering"
)

// BootImage is what is known of a line of public boot images.
type BootImage struct {
	Prefix    string
	GiB       float64
	End       offering.EndDate
	Successor string
}

// BootImage finds an image by its name or family, and returns the zero value for one that is not known.
func (c *Catalog) BootImage(name string) (found BootImage) {
	for _, image := range c.bootImages() {
		if strings.HasPrefix(name, image.Prefix) && len(image.Prefix) > len(found.Prefix) {
			found = image
		}
	}
	return found
}

func (c *Catalog) loadBootImages() []BootImage {
	var images []BootImage
	for r := range c.rows("boot-images") {
		images = append(images, BootImage{r.text("prefix"), r.number("gib"), r.date("end_date"), r.text("successor")})
	}
	return images
}
