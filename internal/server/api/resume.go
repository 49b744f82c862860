package api

import "github.com/gonogo-run/gonogo/internal/app"

// ResumePreview is what a resume would ask of a cloud. Rest is null if that is nothing.
type ResumePreview struct {
	Rest *app.Remainder `json:"rest"`
}
