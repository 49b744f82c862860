package catalog

import (
	"embed"
	"errors"
	"fmt"
	"hash/crc32"
	"maps"
	"slices"
	"strings"

	"github.com/gonogo-run/gonogo/internal/job"
)

//go:embed data/*.csv
var data embed.FS

// Tables holds the text of CSV files, by their names without the extension.
type Tables map[string]string

// TableNames returns the name of every table.
func TableNames() []string {
	files, _ := data.ReadDir("data")
	names := make([]string, len(files))
	for i, file := range files {
		names[i] = strings.TrimSuffix(file.Name(), ".csv")
	}
	return names
}

// Table returns a table's text, or "" if there is none of that name.
func (c *Catalog) Table(name string) string {
	if text, ok := c.replaced[name]; ok {
		return text
	}
	text, _ := data.ReadFile("data/" + name + ".csv")
	return string(text)
}

// Verify reads all that a refresh may write, and returns the fault that would otherwise be a panic on first use.
func (c *Catalog) Verify() (err error) {
	defer func() {
		if fault := recover(); fault != nil {
			err = fmt.Errorf("the catalog is malformed: %v", fault)
		}
	}()
	for _, name := range TableNames() {
		for range c.rows(name) { //nolint:revive // reading a row checks its width
		}
	}
	for _, region := range c.Regions() {
		for _, m := range c.Machines() {
			c.Presence(c.Bare(m), region)
			c.Price(c.Bare(m), region, job.OnDemand)
		}
		for _, a := range c.Accelerators() {
			c.AcceleratorPresence(a, region)
			c.acceleratorRates.get(a.Name, region)
		}
		for name := range c.diskRates() {
			c.diskRates.get(name, region)
		}
	}
	return nil
}

// packVersion must rise when a cell comes to mean something else while the embedded tables stay the same.
const packVersion = 1

// Pack returns tables as one file, which only a program with the same embedded tables will unpack.
func Pack(tables Tables) []byte {
	var body []byte
	for _, name := range slices.Sorted(maps.Keys(tables)) {
		body = fmt.Appendf(body, "\f%s\n%s", name, tables[name])
	}
	return append([]byte(checksumLine(body)), body...)
}

// Unpack returns the catalog in a packed file. Its checksum stands in for Verify, which is too slow for every command.
func Unpack(file []byte) (*Catalog, error) {
	head, body, _ := strings.Cut(string(file), "\f")
	if head != checksumLine(file[len(head):]) {
		return nil, errors.New("it is damaged, or from another version of gonogo")
	}
	tables := Tables{}
	for section := range strings.SplitSeq(body, "\f") {
		name, text, _ := strings.Cut(section, "\n")
		tables[name] = text
	}
	c := From(tables)
	if c.Dates().Compiled < Embedded().Dates().Compiled {
		return nil, errors.New("it is older than the embedded catalog")
	}
	return c, nil
}

func checksumLine(body []byte) string {
	var embedded uint32
	for _, name := range TableNames() {
		text, _ := data.ReadFile("data/" + name + ".csv")
		embedded = crc32.Update(embedded, crc32.IEEETable, text)
	}
	return fmt.Sprintf("gonogo catalog %d %08x %08x\n", packVersion, embedded, crc32.ChecksumIEEE(body))
}
