package sbatch

import (
	"cmp"
	"slices"
	"strings"

	"github.com/gonogo-run/gonogo/internal/job"
	"github.com/gonogo-run/gonogo/internal/shell"
	"github.com/gonogo-run/gonogo/internal/source"
	"github.com/gonogo-run/gonogo/internal/suggest"
)

// The long options. One that ends in = needs a value, and one that ends in ? takes one only after an equals sign.
const (
	usualOptions = `
		account= acctg-freq= array= batch= bb= bbf= begin= chdir= cluster= cluster-constraint= clusters= comment= constraint=
		container= contiguous core-spec= cores-per-socket= cpu-freq= cpus-per-gpu= cpus-per-task= deadline= delay-boot= dependency=
		distribution= error= exclude= exclusive? export= export-file= extra-node-info= get-user-env? gid= gpu-bind= gpu-freq= gpus=
		gpus-per-node= gpus-per-socket= gpus-per-task= gres= gres-flags= help hint= hold ignore-pbs input= job-name=
		kill-on-invalid-dep= licenses= mail-type= mail-user= mcs-label= mem= mem-bind= mem-per-cpu= mem-per-gpu= mincpus= network=
		nice? no-kill? no-requeue nodefile= nodelist= nodes= ntasks= ntasks-per-core= ntasks-per-gpu= ntasks-per-node=
		ntasks-per-socket= open-mode= output= overcommit oversubscribe parsable partition= power= prefer= priority= profile=
		propagate? qos= quiet reboot requeue? reservation= signal= sockets-per-node= spread-job switches= tasks-per-node= test-only
		thread-spec= threads-per-core= time= time-min= tmp= uid= usage use-min-nodes verbose version wait wait-all-nodes= wckey= wrap=`
	// These are of some versions or of common plugins only, and so make no abbreviation ambiguous.
	rareOptions = `
		container-id= container-type= extra= ntasks-per-tres= oom-kill-step? resv-ports? segment= stepmgr tres-bind= tres-per-task=
		consolidate-segments spread-segments resources= mem-update= external context= x11? container-image= container-mounts=
		container-workdir= container-name= container-env= container-save= container-mount-home no-container-mount-home
		container-remap-root no-container-remap-root container-entrypoint container-writable container-readonly image= module= volume=
		uenv= view= environment= gpu-mps auks=`
	shortOptions = `
		A:account a:array B:extra-node-info b:begin C:constraint c:cpus-per-task D:chdir d:dependency e:error F:nodefile G:gpus H:hold
		h:help i:input J:job-name k:no-kill L:licenses M:clusters m:distribution N:nodes n:ntasks O:overcommit o:output p:partition
		Q:quiet q:qos S:core-spec s:oversubscribe t:time V:version v:verbose W:wait w:nodelist x:exclude`
)

// option is one that was given, under its full name.
type option struct {
	name  string
	key   source.Span
	value shell.Word
}

// takes returns "=", "?" or "" for an option, and whether there is one of that name.
func takes(name string) (string, bool) {
	for entry := range strings.FieldsSeq(usualOptions + " " + rareOptions) {
		if strings.TrimRight(entry, "=?") == name {
			return entry[len(name):], true
		}
	}
	return "", false
}

func optionNames(list string) []string {
	return strings.Fields(strings.NewReplacer("=", "", "?", "").Replace(list))
}

// options reads words as getopt does, up to the first that is no option.
func (r *reader) options(words []shell.Word) (all []option, rest []shell.Word) {
	for len(words) > 0 && strings.HasPrefix(words[0].Text, "-") && words[0].Text != "-" {
		word := words[0]
		words = words[1:]
		if word.Text == "--" {
			break
		}
		var found []option
		var hasValue bool
		if strings.HasPrefix(word.Text, "--") {
			found, hasValue = r.long(word)
		} else {
			found, hasValue = r.short(word)
		}
		next := len(words) > 0
		if len(found) == 0 {
			// A directive's next word is taken for the value of what could not be read, and is no second fault.
			r.open = true
			if next && !hasValue && r.inScript && !strings.HasPrefix(words[0].Text, "-") {
				words = words[1:]
			}
			continue
		}
		last := &found[len(found)-1]
		if kind, _ := takes(last.name); kind == "=" && !hasValue && next {
			last.value, words = words[0], words[1:]
		} else if kind == "=" && !hasValue {
			r.fault(last.name)(job.BadValue, word.At,
				"--"+last.name+" has no value, so sbatch refuses the job or takes the next option for it", "give it one, or remove it")
			continue
		}
		// "--mem = 4G" and "--mem= 4G" are one slip.
		isSpaced := last.value.Text == "=" || hasValue && last.value.Text == ""
		if r.inScript && isSpaced && len(words) > 0 && !strings.HasPrefix(words[0].Text, "-") {
			r.Fail(job.BadValue, word.At, "a space stands beside the equals sign, so sbatch refuses the job", "remove it")
			r.OfferEdit(source.Edit{At: word.At.File.Span(last.key.End, words[0].At.Start), New: "="})
			last.value, words = words[0], words[1:]
		}
		all = append(all, found...)
	}
	return all, words
}

func (r *reader) long(word shell.Word) (_ []option, hasValue bool) {
	key, value, hasValue := word.Cut("=")
	name := key.Text[len("--"):]
	if _, known := takes(name); !known {
		longer := slices.DeleteFunc(optionNames(usualOptions), func(full string) bool { return !strings.HasPrefix(full, name) })
		if len(longer) != 1 {
			r.unknown(key, longer)
			return nil, hasValue
		}
		name = longer[0]
	}
	if kind, _ := takes(name); kind == "" && hasValue {
		r.Fail(job.BadValue, word.At, "--"+name+" takes no value, so sbatch refuses the job", "write it alone")
	}
	aliases := map[string]string{"tasks-per-node": "ntasks-per-node", "cluster": "clusters"}
	return []option{{cmp.Or(aliases[name], name), key.At, value}}, hasValue
}

func (r *reader) unknown(key shell.Word, longer []string) {
	name := key.Text[len("--"):]
	closest := suggest.Closest(name, optionNames(usualOptions))
	switch {
	case isTemplate(key.Text):
		r.Doubt(job.Placeholder, key.At, key.Text+" is a placeholder, so it was not checked", "check the script once it is filled in")
	case len(longer) > 1:
		r.Fail(job.UnknownKey, key.At, key.Text+" could be --"+strings.Join(longer, " or --")+", so sbatch refuses it", "write the whole name")
	case closest != "":
		r.Fail(job.UnknownKey, key.At, "sbatch has no option "+key.Text+", so it refuses the job", "did you mean --"+closest+"?")
		r.OfferEdit(key.At.Replace(name, closest))
	case name == "workdir":
		r.Doubt(job.UnknownKey, key.At, "only old versions of sbatch take --workdir", "write --chdir")
		r.OfferEdit(key.At.Replace(name, "chdir"))
	default:
		r.Doubt(job.UnknownKey, key.At,
			key.Text+" is no option that gonogo knows; sbatch refuses it unless a plugin or another version has it",
			"check it with `sbatch --help`")
	}
}

func (r *reader) short(word shell.Word) (all []option, hasValue bool) {
	key, value, hasValue := word.Cut("=")
	if _, isLong := takes(key.Text[1:]); isLong {
		// sbatch takes -time=5 for -t with the value "ime=5".
		report := r.Fail
		if strings.ContainsRune("oeJ", rune(key.Text[1])) {
			report = r.Doubt
		}
		report(job.BadValue, key.At, key.Text+" has one dash, so sbatch reads it as "+key.Text[:2]+" with a value", "write -"+key.Text)
		r.OfferEdit(key.At.Replace(key.Text, "-"+key.Text))
		return []option{{key.Text[1:], key.At, value}}, hasValue
	}
	for i := 1; i < len(word.Text); i++ {
		_, after, known := strings.Cut(shortOptions, word.Text[i:i+1]+":")
		if !known {
			r.Fail(job.UnknownKey, word.At, "sbatch has no option "+word.Text+", so it refuses the job", "`sbatch --help` lists them")
			return nil, false
		}
		name := strings.Fields(after)[0]
		all = append(all, option{name: name, key: word.Slice(0, i+1).At})
		if kind, _ := takes(name); kind != "" && i+1 < len(word.Text) {
			all[len(all)-1].value = r.afterLetter(word.Slice(i+1, len(word.Text)), name)
			return all, true
		}
	}
	return all, false
}

// fault returns how to report a garbled value, which sbatch may well accept for an option that takes free text.
func (r *reader) fault(name string) func(job.RemarkKind, source.Span, string, string) {
	if slices.Contains(strings.Fields("output error job-name account qos comment mail-user chdir export wckey"), name) {
		return r.Doubt
	}
	return r.Fail
}

// afterLetter returns the value of -pVALUE, where an equals sign is part of it.
func (r *reader) afterLetter(value shell.Word, name string) shell.Word {
	if !strings.HasPrefix(value.Text, "=") {
		return value
	}
	r.fault(name)(job.BadValue, value.At,
		"after a one-letter option the equals sign is part of the value, so the "+name+" is "+value.Text, "write a space instead")
	r.OfferEdit(value.At.Replace(value.Text, " "+value.Text[1:]))
	return value.Slice(1, len(value.Text))
}
