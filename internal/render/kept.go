package render

import (
	"github.com/gonogo-run/gonogo/internal/engine"
	"github.com/gonogo-run/gonogo/internal/prose"
	"github.com/gonogo-run/gonogo/internal/run"
)

var keptHeadings = map[engine.KeptKind]string{
	engine.Unpublished: "What unfinished attempts wrote to their outputs is kept in:",
	engine.Replaced:    "The earlier versions of the files that it replaced are kept in:",
}

// kept says where a run's unpublished outputs and replaced files are.
func (p *Printer) kept(s run.Status) {
	for _, files := range s.Kept {
		p.Sayf("%s", keptHeadings[files.Kind])
		for _, folder := range files.Latest {
			p.Printf("  %s  (%s task %d, attempt %d)\n", safe(folder.Location), safe(folder.Job), folder.Task, folder.Attempt)
		}
		if more := files.Folders - len(files.Latest); more > 0 {
			p.Printf("  and %s; `gonogo fetch %s` copies them all\n", prose.Count(more, "more folder"), s.ID)
		}
		if files.Kind == engine.Replaced {
			p.Sayf("An output starts empty, so a program that appends to one by itself also replaces it.")
		}
	}
}
