package api

import "github.com/gonogo-run/gonogo/internal/run"

// ResumePreview is what a resume would ask of a cloud. Rest is null if that is nothing.
type ResumePreview struct {
	Rest *run.Remainder `json:"rest"`
}
