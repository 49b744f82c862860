// Ngram trains a character language model on text files, and prints how well it predicts lines that it has not seen.
package main

import (
	"errors"
	"flag"
	"fmt"
	"math"
	"os"
	"strings"
)

const folds = 5

// model predicts a byte from the order-1 before it, with Witten-Bell smoothing.
type model struct {
	order    int
	contexts map[string]*followers
}

type followers struct {
	counts map[byte]float64
	total  float64
}

func (m *model) learn(line string) {
	for i := range len(line) {
		for length := range min(m.order, i+1) {
			context := line[i-length : i]
			if m.contexts[context] == nil {
				m.contexts[context] = &followers{counts: map[byte]float64{}}
			}
			m.contexts[context].counts[line[i]]++
			m.contexts[context].total++
		}
	}
}

// surprise returns the bits that the model needs to encode a line.
func (m *model) surprise(line string) (bits float64) {
	for i := range len(line) {
		p := 1.0 / 256
		for length := range min(m.order, i+1) {
			if f := m.contexts[line[i-length:i]]; f != nil {
				kinds := float64(len(f.counts))
				p = (f.counts[line[i]] + kinds*p) / (f.total + kinds)
			}
		}
		bits -= math.Log2(p)
	}
	return bits
}

// crossValidate returns the bits for each byte, over every line, under a model that never saw that line.
func crossValidate(lines []string, order int) float64 {
	var bits, size float64
	for fold := range folds {
		m := &model{order, map[string]*followers{}}
		for i, line := range lines {
			if i%folds != fold {
				m.learn(line)
			}
		}
		for i := fold; i < len(lines); i += folds {
			bits, size = bits+m.surprise(lines[i]), size+float64(len(lines[i]))
		}
		fmt.Fprintf(os.Stderr, "gonogo: progress %d/%d\n", fold+1, folds)
	}
	return bits / size
}

func run() error {
	order := flag.Int("order", 3, "the length of an n-gram")
	flag.Parse()
	var lines []string
	for _, path := range flag.Args() {
		text, err := os.ReadFile(path)
		if err != nil {
			return err
		}
		lines = append(lines, strings.SplitAfter(string(text), "\n")...)
	}
	if len(lines) < folds {
		return errors.New("usage: ngram [-order N] TEXT_FILE [TEXT_FILE ...]")
	}
	_, err := fmt.Printf("%.3f bits per character at order %d\n", crossValidate(lines, *order), *order)
	return err
}

func main() {
	if err := run(); err != nil {
		fmt.Fprintln(os.Stderr, err)
		os.Exit(1)
	}
}
