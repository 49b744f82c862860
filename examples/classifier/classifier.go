// Package classifier holds the template that a server starts with.
package classifier

import _ "embed" // for the template

// Name is the template's.
const Name = "classifier"

// Template trains a small neural network beside its evaluation, with only sh and awk.
//
//go:embed classifier.template
var Template string
