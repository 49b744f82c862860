package beam

import (
	"path"
	"path/filepath"
	"slices"
	"strings"

	"github.com/gonogo-run/gonogo/internal/command"
	"github.com/gonogo-run/gonogo/internal/field"
	"github.com/gonogo-run/gonogo/internal/job"
	"github.com/gonogo-run/gonogo/internal/lazyregexp"
	"github.com/gonogo-run/gonogo/internal/source"
)

// requirements checks each line as Dataflow's workers meet it: they get the file, and nothing that it points to.
func requirements(l *command.Launch, name *source.Node) {
	file, _ := l.FollowInPart(name, "the requirements file", requirementsRule, source.MaxOtherBytes)
	if file == nil {
		return
	}
	const stall = "; workers retry the install without end, and are billed meanwhile"
	offset := 0
	for raw := range strings.Lines(file.Text) {
		line, _, _ := strings.Cut(strings.TrimSpace(raw), " #")
		at := file.Span(offset+strings.Index(raw, line), offset+strings.Index(raw, line)+len(line))
		offset += len(raw)
		option, target := cutOption(line)
		isRemote := strings.Contains(target, "://") && !strings.Contains(target, "file://")
		switch {
		case line == "" || line[0] == '#':
		case strings.HasPrefix(target, "$"):
			l.Doubt(job.Placeholder, at, "this requirement is left to a variable, so it was not checked", "write it out")
		case (option == "-e" || option == "--editable") && !isRemote:
			l.Fail(requirementsRule, at, target+" is a folder of this machine, which Dataflow's workers do not have"+stall,
				"build it with `python -m build`, and pass the archive as --extra_package")
		case slices.Contains([]string{"-r", "--requirement", "-c", "--constraint"}, option) && !isRemote:
			l.Doubt(requirementsRule, at, target+" is not staged with this file"+stall, "copy its lines into this file")
		case strings.Contains(target, "file://"):
			l.Doubt(requirementsRule, at, "this is a path of this machine, which Dataflow's workers do not have"+stall,
				"name the package and its version")
		case strings.Contains(target, "git+"):
			l.Doubt(requirementsRule, at, "each worker clones this, and needs git and a route out; if either is missing"+stall[1:],
				"build it once, and pass the archive as --extra_package")
		case option != "":
			l.Doubt(requirementsRule, at, "newer versions of Beam pass each line to pip as a package, so "+option+" may fail the launch",
				"set it in a custom container instead")
		case (line[0] == '.' || line[0] == '/') && !isArchive(line):
			l.Fail(requirementsRule, at, line+" is a folder, and Beam ships only archives", "build it with `python -m build`, and name the archive")
		case strings.Contains(line, "nightly") && !strings.Contains(line, "=="):
			l.Doubt(requirementsRule, at, line+" changes daily, so workers may run other code than the launcher", "pin its version")
		}
	}
}

// cutOption splits pip's "-e path" or "--editable=path". A plain requirement has no option.
func cutOption(line string) (option, target string) {
	if !strings.HasPrefix(line, "-") {
		return "", line
	}
	i := strings.IndexAny(line+" ", " \t=")
	return line[:i], strings.TrimLeft(line[i:], " \t=")
}

func isArchive(name string) bool {
	return strings.HasSuffix(name, ".tar.gz") || slices.Contains([]string{".tar", ".whl", ".zip"}, path.Ext(name))
}

func extraPackage(l *command.Launch, name *source.Node) {
	if !isArchive(name.Text) && !field.IsPlaceholder(name) {
		l.Fail(requirementsRule, name.At, "an extra package must end in .tar, .tar.gz, .whl or .zip, so the launch fails",
			"build it with `python -m build`")
	} else if !job.IsURL(name.Text) {
		l.Locate(name, "the extra package", requirementsRule)
	}
}

var openedFile = lazyregexp.New(`(?m)^[^#\n]*\b(?:open|Path)\(\s*['"]([\w./-]+\.\w+)['"]\s*(?:\)|,\s*(?:['"]r|enc))`)

// setupFile looks for files that setup.py reads and that its source archive leaves out.
func setupFile(l *command.Launch, name *source.Node) {
	file := l.Follow(name, "the setup file", setupFileRule, source.MaxOtherBytes)
	if file == nil {
		return
	}
	if filepath.Base(name.Text) != "setup.py" && !field.IsPlaceholder(name) {
		l.Fail(setupFileRule, name.At, "Beam takes only a file named setup.py, so the launch fails", "rename it")
		return
	}
	contents := l.Command.Contents(filepath.Join(filepath.Dir(name.Text), "MANIFEST.in"))
	if contents.Partial {
		return
	}
	var manifest string
	if written, _ := l.Written(contents, source.MaxOtherBytes); written != nil {
		manifest = written.Text
	}
	for _, match := range openedFile().FindAllStringSubmatchIndex(file.Text, -1) {
		at := file.Span(match[2], match[3])
		if read := path.Clean(at.Text()); !inSourceArchive(read, manifest) {
			// Other settings, and version control plug-ins, can add files too.
			remark := l.Fail
			has := func(text string) bool { return strings.Contains(file.Text, text) }
			if manifest != "" || slices.ContainsFunc([]string{"_data", "scm", "try:", "if "}, has) {
				remark = l.Doubt
			}
			remark(setupFileRule, at, "setup.py reads "+read+", which its source archive leaves out, so every worker fails to install it",
				`add "include `+read+`" to MANIFEST.in`)
		}
	}
}

func inSourceArchive(name, manifest string) bool {
	if path.Ext(name) == ".py" || strings.HasPrefix(name, "README") || strings.HasPrefix(name, "LICENSE") || name == "setup.cfg" ||
		name == "pyproject.toml" {
		return true
	}
	return slices.ContainsFunc(strings.Fields(manifest), func(pattern string) bool {
		whole, _ := path.Match(pattern, name)
		base, _ := path.Match(pattern, path.Base(name))
		return whole || base || strings.HasPrefix(name, pattern+"/")
	})
}
