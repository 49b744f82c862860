package environment

import (
	"os"
	"path"
	"regexp"
	"slices"
	"strings"
	"sync"
	"unicode/utf8"

	"github.com/gonogo-run/gonogo/internal/explain"
)

// sessionNames describe a login, a terminal, a shell, a service or an allocation, or are gonogo's own. They never describe the work.
var sessionNames = strings.Fields(`
	_* PWD OLDPWD SHLVL SHELL PS[0-4] PROMPT* RPROMPT *_PROMPT *_PROMPT_* HIST* COLUMNS LINES MAIL MOTD_* DEBIAN_FRONTEND
	HOSTNAME HOST TMPDIR
	TERM TERM_* TERMINFO* TERMCAP TERMINAL_* COLORTERM COLORFGBG CLICOLOR* NO_COLOR FORCE_COLOR LS_COLORS LSCOLORS LC_TERMINAL*
	EDITOR VISUAL BROWSER *PAGER LESS LESS[A-Z_]* MANPATH INFOPATH FPATH ZDOTDIR ZSH ZSH_* FZF_* STARSHIP_* P9K_* ATUIN_* DIRENV_*
	SSH_* GPG_* KRB5CCNAME SUDO_* *ASKPASS* *_SOCK *_PID *_TTY *_SESSION *_SESSION_ID *_SESSIONID SESSION_MANAGER SECURITYSESSIONID
	TMUX TMUX_* STY WINDOW WINDOWID WINDOWPATH ZELLIJ* BYOBU_* INSIDE_EMACS NVIM VIM VIMRUNTIME JPY_*
	DISPLAY WAYLAND_* XAUTHORITY XMODIFIERS DBUS_* DESKTOP_* GNOME_* GDM* GTK_* GIO_* GJS_* KDE_* QT_* XPC_* COMMAND_MODE WSL* WT_*
	XDG_SESSION_* XDG_RUNTIME_DIR XDG_SEAT* XDG_VTNR XDG_CURRENT_DESKTOP XDG_MENU_PREFIX XDG_ACTIVATION_TOKEN
	VSCODE_* ITERM_* KITTY_* KONSOLE_* ALACRITTY_* WEZTERM_* GHOSTTY_* WARP_* TILIX_* TERMINATOR_* VTE_*
	INVOCATION_ID JOURNAL_STREAM SYSTEMD_* MANAGERPID NOTIFY_SOCKET MEMORY_PRESSURE_*
	SLURM_* SLURMD_* SRUN_* PMIX_* HTTP_PROXY HTTPS_PROXY ALL_PROXY NO_PROXY GONOGO_*`)

// settingNames are those of toolchains, whose values are settings however they look.
var settingNames = strings.Fields(`
	*PATH HOME USER LOGNAME LANG LANGUAGE LC_* TZ VIRTUAL_ENV CONDA_* MAMBA_* PYTHON* PYENV_* LOADEDMODULES LMOD_* MODULE*
	*_VISIBLE_DEVICES CUDA_* NVIDIA_* NCCL_* OMP_* XLA_* JAX_* TF_CPP_* TORCH_* PYTORCH_* *FLAGS *_VERSION SBATCH_*`)

// countNames hold numbers that may be as long as a numeric password.
var countNames = strings.Fields("*SEED *STEPS *TIMEOUT *SIZE *BYTES *TOKENS *DATE MAX_* NUM_* N_*")

func matchesAny(patterns []string, name string) bool {
	return slices.ContainsFunc(patterns, func(pattern string) bool {
		matches, _ := path.Match(pattern, strings.ToUpper(name)) // the patterns are well formed
		return matches
	})
}

func isOfSession(name string) bool { return matchesAny(sessionNames, name) }

var secretName = sync.OnceValue(func() *regexp.Regexp {
	return regexp.MustCompile(`(?i)pass(?:w|ph|code|_|$)|secret|token(?:$|[^is])|credential|cookie|webhook|private|bearer|` +
		`(?:key|pwd)s?(?:_|\d|$)|(?:^|_)(?:pw|pin|pat|otp|psk|jwt|dsn|sas|salt|auth|authorization|creds?|signature)(?:_|\d|$)`)
})

func hasSecretName(name string) bool { return secretName().MatchString(name) }

// isCredential goes by a variable's name, and by the shapes of tokens, keys and URLs with passwords. The path of a key's file is none.
func isCredential(name, value string) bool {
	switch {
	case slices.Contains([]string{"", "0", "1", "true", "false"}, strings.ToLower(value)):
		return false
	case hasSecretName(name):
		return !path.IsAbs(value) || !exists(value)
	case isPaths(value) || plainValue().MatchString(value):
		return false
	}
	return explain.Redact(value, nil) != strings.Join(strings.Fields(value), " ")
}

var plainValue = sync.OnceValue(func() *regexp.Regexp {
	const (
		number = `[-+]?(?:\d{1,6}|\d*\.\d+)(?:[eE][-+]?\d+)?`
		word   = `[a-zA-Z]{1,7}|[a-zA-Z\d:._-]{1,5}`
		object = `(?:gs|s3)://[\w.*/=-]+`
	)
	return regexp.MustCompile(`^(?:|` + number + `(?:[, ]` + number + `)*|` + word + `|` + object + `)$`)
})

// isPlain reports whether a value that is no credential can be stored: it is too short for a password, or not shaped like one.
func isPlain(name, value string) bool {
	isSetting := matchesAny(settingNames, name) || plainValue().MatchString(value) || isPaths(value) || exists(value)
	isCount := matchesAny(countNames, name) && strings.Trim(value, "0123456789-") == ""
	return (isSetting || isCount) && utf8.ValidString(value)
}

// isPaths reports whether a value is a path or a list of them, of which one starts in a folder of this machine.
func isPaths(value string) bool {
	if strings.Contains(value, "://") || strings.ContainsAny(value, "=\n") {
		return false
	}
	return slices.ContainsFunc(strings.Split(value, ":"), func(element string) bool {
		top, _, _ := strings.Cut(strings.TrimPrefix(element, "/"), "/")
		return path.IsAbs(element) && top != "" && exists("/"+top)
	})
}

func exists(file string) bool {
	_, err := os.Stat(file)
	return err == nil
}
