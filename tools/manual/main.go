// Manual writes gonogo's manual pages and shell completions into a folder, for its archives and its package.
package main

import (
	"bytes"
	"compress/gzip"
	"errors"
	"log"
	"os"
	"path/filepath"
	"strings"

	"github.com/spf13/cobra"
	"github.com/spf13/cobra/doc"

	"github.com/gonogo-run/gonogo/internal/builtin"
	"github.com/gonogo-run/gonogo/internal/cli"
	"github.com/gonogo-run/gonogo/internal/dsub/dropin"
)

func main() {
	if len(os.Args) != 2 {
		log.Fatal("usage: go run ./tools/manual FOLDER")
	}
	root := cli.Commands(builtin.Adapters(), dropin.Programs()...)
	pages := filepath.Join(os.Args[1], "man")
	completions := filepath.Join(os.Args[1], "completions")
	if err := errors.Join(
		os.MkdirAll(pages, 0o755), os.MkdirAll(completions, 0o755), writePages(root, pages),
		root.GenBashCompletionFileV2(filepath.Join(completions, "gonogo.bash"), true),
		root.GenZshCompletionFile(filepath.Join(completions, "_gonogo")),
		root.GenFishCompletionFile(filepath.Join(completions, "gonogo.fish"), true),
	); err != nil {
		log.Fatal(err)
	}
}

func writePages(cmd *cobra.Command, dir string) error {
	if cmd.HasParent() && !cmd.IsAvailableCommand() {
		return nil
	}
	// The pages are made from Markdown, in which these would be lost.
	cmd.Long, cmd.DisableAutoGenTag = strings.NewReplacer("<", `\<`, "*", `\*`, "_", `\_`).Replace(cmd.Long), true
	var page bytes.Buffer
	zipped := gzip.NewWriter(&page)
	err := errors.Join(doc.GenMan(cmd, &doc.GenManHeader{Section: "1", Source: "gonogo", Manual: "gonogo manual"}, zipped), zipped.Close())
	err = errors.Join(err, os.WriteFile(filepath.Join(dir, strings.ReplaceAll(cmd.CommandPath(), " ", "-")+".1.gz"), page.Bytes(), 0o644))
	for _, child := range cmd.Commands() {
		err = errors.Join(err, writePages(child, dir))
	}
	return err
}
