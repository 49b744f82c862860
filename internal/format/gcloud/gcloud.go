// Package gcloud has what the formats of Google's APIs share: gcloud's flags, and the forms of names and durations.
package gcloud

import (
	"strings"

	"github.com/gonogo-run/gonogo/internal/command"
	"github.com/gonogo-run/gonogo/internal/job"
	"github.com/gonogo-run/gonogo/internal/shell"
	"github.com/gonogo-run/gonogo/internal/source"
)

// The flags that every command has, to be added to a command.Grammar's.
const (
	Values   = " project account configuration format verbosity billing-project impersonate-service-account"
	Switches = " quiet q async log-http"
)

// Config returns the document that --config names, an empty one without the flag, and nil if it cannot be read.
func Config(l *command.Launch, flags *source.Node) *source.Node {
	if !flags.Has("config") {
		return source.NewMap(l.At)
	}
	if docs := l.Documents(flags.Get("config"), "the config file"); len(docs) > 0 {
		return docs[0]
	}
	return nil
}

// Sends marks a request as one that gcloud makes, for the project and the region in its flags.
func Sends(l *command.Launch, g *job.Group, flags *source.Node, regionFlag string) *job.Group {
	g.Via = "gcloud"
	g.Project = l.Name(flags, "project").Else(g.Project)
	g.Endpoint = l.Name(flags, regionFlag).Else(g.Endpoint)
	return g
}

// split reads gcloud's A,B,C, in which a leading ^;^ chooses another separator.
func split(words ...shell.Word) []shell.Word {
	var items []shell.Word
	for _, word := range words {
		separator := ","
		if parts := strings.SplitN(word.Text, "^", 3); len(parts) == 3 && parts[0] == "" && parts[1] != "" {
			separator, word = parts[1], word.Slice(len(parts[1])+2, len(word.Text))
		}
		items = append(items, word.Split(separator)...)
	}
	return items
}

// Dicts reads a flag that is given once for each map.
func Dicts(p command.Parsed, flag string) *source.Node {
	var items []*source.Node
	for _, word := range p.Words[flag] {
		items = append(items, command.Pairs(split(word)))
	}
	return source.NewList(items...)
}

// List reads a flag's A,B,C.
func List(p command.Parsed, flag string) *source.Node { return command.Nodes(split(p.Words[flag]...)) }

// Dict reads a flag's KEY=VALUE,KEY=VALUE.
func Dict(p command.Parsed, flag string) *source.Node { return command.Pairs(split(p.Words[flag]...)) }
