package check

import (
	"cmp"
	"maps"
	"path/filepath"
	"regexp"
	"slices"
	"strings"

	"github.com/gonogo-run/gonogo/internal/job"
	"github.com/gonogo-run/gonogo/internal/prose"
	"github.com/gonogo-run/gonogo/internal/shell"
	"github.com/gonogo-run/gonogo/internal/source"
	"github.com/gonogo-run/gonogo/internal/suggest"
)

var (
	// bashOverrides are the variables whose values bash does not take from its environment.
	bashOverrides = strings.Fields(`_ BASH BASHOPTS BASHPID BASH_COMMAND BASH_SUBSHELL BASH_VERSINFO BASH_VERSION COMP_WORDBREAKS
		EPOCHREALTIME EPOCHSECONDS HISTCMD IFS LINENO OLDPWD OPTERR OPTIND PPID PS1 PS2 PS4 PWD RANDOM SHELLOPTS SHLVL SRANDOM`)
	// ambient are the variables that a shell, a login or a machine commonly provides.
	ambient = strings.Fields(`HOME PATH USER LOGNAME SHELL LANG TERM TZ TMPDIR HOSTNAME HOSTTYPE OSTYPE MACHTYPE UID EUID GROUPS SECONDS
		REPLY OPTARG MAPFILE FUNCNAME PIPESTATUS LINES COLUMNS PYTHONPATH DATA_ROOT RANK LOCAL_RANK WORLD_SIZE`)
	ambientPrefixes = strings.Fields("GONOGO_ BASH_ SLURM_ BATCH_TASK_ BATCH_JOB_ CLOUD_ML_ AIP_ CUDA_ NVIDIA_ LD_")
)

func isAmbient(name string) bool {
	return slices.Contains(ambient, name) || slices.Contains(bashOverrides, name) ||
		slices.ContainsFunc(ambientPrefixes, func(prefix string) bool { return strings.HasPrefix(name, prefix) })
}

func ownVariables(j *job.Job) []job.Variable {
	return slices.Concat(j.Env, j.Secrets, j.Inputs, j.Outputs)
}

// unset returns those of some variables that neither a script nor its job is seen to set.
func (p *Pass) unset(j *job.Job, script shell.Usage, names []string) []string {
	given := append(j.Table.Variables(), prose.Names(ownVariables(j), func(v job.Variable) string { return v.Name })...)
	for _, n := range slices.Concat(p.Group.Flags.Get("env").List(), p.Group.Flags.Get("mount").List()) {
		name, _, _ := strings.Cut(n.Text, "=")
		given = append(given, name)
	}
	return slices.DeleteFunc(slices.Clone(names), func(name string) bool {
		return !job.IsVariableName(name) || script.Sets[name] || isAmbient(name) || slices.Contains(given, name)
	})
}

// staysEmpty reports whether nothing but an image could still give a value to an unset variable that the script needs.
func (p *Pass) staysEmpty(j *job.Job, script shell.Usage, name string) bool {
	// That is how a command's reader leaves a variable of the launch script whose value it cannot know.
	mayBeFilledIn := p.Group.FromProgram() && !p.Launching && strings.Contains(j.Script.V, "${"+name+"}")
	return script.Reads[name] && !mayBeFilledIn && !script.SetsOthers && (j.Image.Given() || !p.HasEnv(name))
}

func misspeltVariables(p *Pass, j *job.Job) {
	script := p.usage(j)
	var inPrograms, unread []string
	if j.Table != nil {
		text := p.programText(j, script)
		inPrograms = shell.LookedUp(text)
		unread = slices.DeleteFunc(j.Table.Variables(), func(name string) bool {
			_, isRead := script.Reads[name]
			isQuoted := strings.Contains(text, `"`+name+`"`) || strings.Contains(text, "'"+name+"'")
			return isRead || isQuoted || slices.Contains(inPrograms, name)
		})
	}
	const remedy = "spell both alike, as case matters in a variable's name"
	for _, name := range p.unset(j, script, append(slices.Sorted(maps.Keys(script.Reads)), inPrograms...)) {
		_, inShell := script.Reads[name]
		differsInCase := func(other string) bool { return strings.EqualFold(name, other) }
		column := slices.IndexFunc(j.Table.Variables(), differsInCase)
		own := slices.IndexFunc(ownVariables(j), func(v job.Variable) bool { return differsInCase(v.Name) })
		switch closest := suggest.Closest(name, unread); {
		case column >= 0:
			written := j.Table.Variables()[column]
			isLost := slices.Contains(unread, written) && (p.staysEmpty(j, script, name) || p.Launching && !p.HasEnv(name))
			p.Report(ErrorIf(isLost), columnAt(j.Table, written), "the column is %s and the script reads $%s, which no task gets", written, name).
				WithRemedy(remedy)
		case !inShell: // a program has its own defaults
		case own >= 0:
			v := ownVariables(j)[own]
			p.Warn(v.At, "the job sets %s and the script reads $%s, which it does not set", v.Name, name).WithRemedy(remedy)
		case closest != "" && !startsSeries(j.Table):
			p.Warn(columnAt(j.Table, closest), "the script reads $%s, which no column sets, and never $%s", name, closest).
				WithRemedy("spell both alike")
		}
	}
}

// columnAt returns where a column's name stands in the header.
func columnAt(t *job.Table, name string) source.Span {
	_, _, line := t.Header.Line()
	found := regexp.MustCompile(`(?:^|[^\w-])(` + name + `)\b`).FindStringSubmatchIndex(line)
	if found == nil {
		return t.Header
	}
	return t.File.Span(t.Header.Start+found[2], t.Header.Start+found[3])
}

func overriddenVariables(p *Pass, j *job.Job) {
	if _, isShell := shell.UsageOf(j.Script.V, shell.Invocation{}); !isShell || j.Script.V == "" {
		return
	}
	const message = "bash sets %s itself, so the script does not get this value"
	for _, name := range j.Table.Variables() {
		if slices.Contains(bashOverrides, name) {
			p.Fail(columnAt(j.Table, name), message, name).WithRemedy("give the column another name")
		}
	}
	for _, v := range ownVariables(j) {
		if slices.Contains(bashOverrides, v.Name) {
			p.Warn(v.At, message, v.Name).WithRemedy("choose another name, or set it in the script")
		}
	}
}

// usage reads a job's script, and those in its workdir that it calls. Each output has a stand-in for its path.
// A script that cannot be read shows no variables, writes or removals.
func (p *Pass) usage(j *job.Job) shell.Usage {
	task := shell.Invocation{Variables: map[string]string{}}
	for _, o := range declaredOutputs(j) {
		task.Variables[o.variable] = shell.StandIn(o.variable)
	}
	task.Folders, task.StopsOnError = slices.Collect(maps.Values(task.Variables)), true
	if p.Group.Traits.Own {
		task.Dir, task.ReadFile = ".", func(path string) (string, bool) { return p.readInWorkdir(j, path) }
	}
	usage, _ := shell.UsageOf(j.Script.V, task)
	return usage
}

// readInWorkdir reads no other file, as the task may see its image's or another machine's there.
func (p *Pass) readInWorkdir(j *job.Job, path string) (string, bool) {
	if !filepath.IsLocal(path) {
		return "", false
	}
	workdir := job.PathFrom(p.Group.File, cmp.Or(j.Workdir.V, "."))
	return p.paths().ReadScript(filepath.Join(workdir, path))
}

// programText returns a job's command, and the source of the programs in its workdir that its script names.
func (p *Pass) programText(j *job.Job, script shell.Usage) string {
	texts := append([]string{j.Script.V}, j.Args...)
	for _, path := range slices.Compact(slices.Sorted(slices.Values(script.Programs))) {
		if text, ok := p.readInWorkdir(j, path); ok {
			texts = append(texts, text)
		}
	}
	return strings.Join(texts, "\n")
}

// mentions reports whether a text has one of the variables' names as a word, and not as a part of a path.
func mentions(text string, names []string) bool {
	return regexp.MustCompile(`(^|[^\w/-])(` + strings.Join(names, "|") + `)($|[^\w./-])`).MatchString(text)
}
