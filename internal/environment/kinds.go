package environment

import (
	"path"
	"slices"
	"strings"
	"unicode/utf8"

	"github.com/gonogo-run/gonogo/internal/files"
	"github.com/gonogo-run/gonogo/internal/lazyregexp"
	"github.com/gonogo-run/gonogo/internal/mask"
)

// sessionNames describe a login, a terminal, a shell, a desktop, a service, a step of CI or an allocation, or are gonogo's own.
// Such a variable is dropped without a word, so no pattern may fit a name that someone would give a parameter, like PROMPT or WINDOW.
const sessionNames = `
	_* PWD OLDPWD SHLVL SHELL SHELL_SESSION_* PS[0-4] PROMPT_COMMAND RPROMPT VIRTUAL_ENV_PROMPT CONDA_PROMPT_MODIFIER MOTD_*
	HISTFILE* HISTSIZE HISTCONTROL HISTIGNORE HISTTIMEFORMAT HOSTNAME DEBIAN_FRONTEND DEBUGINFOD_* SELINUX_* PAM_*
	TERM TERM_PROGRAM* TERM_SESSION_ID TERM_FEATURES TERMINFO* TERMCAP TERMINAL_EMULATOR LC_TERMINAL*
	COLORTERM COLORFGBG CLICOLOR* NO_COLOR FORCE_COLOR LS_COLORS LSCOLORS GREP_COLOR* GCC_COLORS
	EDITOR GIT_EDITOR VISUAL BROWSER *PAGER LESS LESS_TERMCAP_* LESSOPEN LESSCLOSE LESSKEY* MANPATH INFOPATH
	FPATH ZDOTDIR ZSH ZSH_* FZF_* STARSHIP_* P9K_* POSH_* POWERLINE_* ATUIN_* MCFLY_* DIRENV_*
	SSH_* GPG_* KRB5CCNAME SUDO_* *ASKPASS* *_SOCK *_PID *_TTY SESSION_MANAGER
	TMUX TMUX_* STY WINDOWID WINDOWPATH ZELLIJ* BYOBU_* INSIDE_EMACS NVIM VIM VIMRUNTIME JPY_*
	DISPLAY WAYLAND_* XAUTHORITY ICEAUTHORITY XMODIFIERS XCURSOR_* DBUS_* DESKTOP_* GNOME_* GDM* GDK_* GTK_* GIO_* GJS_* KDE_* QT_*
	HYPRLAND_* SWAYSOCK I3SOCK SECURITYSESSIONID LaunchInstanceID XPC_* COMMAND_MODE WSL* WT_SESSION WT_PROFILE_ID
	XDG_SESSION_* XDG_RUNTIME_DIR XDG_SEAT* XDG_VTNR *XDG_CURRENT_DESKTOP XDG_MENU_PREFIX XDG_ACTIVATION_TOKEN
	VSCODE_* *_VSCODE_* CHROME_DESKTOP CURSOR_TRACE_ID REMOTE_CONTAINERS* DEBUGPY_*
	ITERM_* KITTY_* KONSOLE_* ALACRITTY_* WEZTERM_* GHOSTTY_* TILIX_* TERMINATOR_* VTE_*
	INVOCATION_ID JOURNAL_STREAM SYSTEMD_* MANAGERPID NOTIFY_SOCKET MEMORY_PRESSURE_*
	GITHUB_ACTION* GITHUB_ENV GITHUB_OUTPUT GITHUB_PATH GITHUB_STATE GITHUB_STEP_SUMMARY RUNNER_TRACKING_ID
	SLURM_* SLURMD_* SRUN_* PMIX_* SQUEUE_* SINFO_* SACCT_* SALLOC_* GONOGO_*
	HTTP_PROXY HTTPS_PROXY ALL_PROXY NO_PROXY http_proxy https_proxy all_proxy no_proxy`

// workNames fit one of sessionNames, and yet change what a program does.
const workNames = "_JAVA_OPTIONS _PYTHON_* _CONDA_PYTHON_* QT_QPA_PLATFORM"

// settingNames say that a value is a setting however it looks: of the system, Python, a compiler, a module, a library or the job itself.
const settingNames = `
	*PATH HOME USER USERNAME LOGNAME HOST HOSTTYPE MACHTYPE OSTYPE LANG LANGUAGE LC_* TZ
	VIRTUAL_ENV CONDA_* MAMBA_* PYTHON* _PYTHON_* PYENV_* SDKMAN_* MPLBACKEND XML_CATALOG_FILES JUPYTERHUB_USER
	*FLAGS *FLAGS_USED CMAKE_* MESON_ARGS CUDAARCHS BUILD BUILD_ALIAS HOST_ALIAS CC CXX CPP FC F77 F9[05] GCC GCC_* GXX GFORTRAN *_FOR_BUILD
	ADDR2LINE AR AS CXXFILT DWP ELFEDIT GPROF LD LD_GOLD NM OBJCOPY OBJDUMP RANLIB READELF SIZE STRINGS STRIP
	LOADEDMODULES LMOD_* MODULE* EBVERSION* EBEXTSLIST* SBATCH_* WHICH_DECLARE
	BASH_FUNC_MODULE%% BASH_FUNC__MODULE_RAW%% BASH_FUNC_ML%% BASH_FUNC_SWITCHML%% BASH_FUNC_SCL%% BASH_FUNC_WHICH%%
	*_VISIBLE_DEVICES CUDA_* NVIDIA_* NCCL_* OMP_* KMP_* MKL_* OMPI_MCA_* I_MPI_* UCX_* FI_* XLA_* JAX_* TF_CPP_* TORCH_* PYTORCH_*
	QT_QPA_PLATFORM HF_ENDPOINT *_VERSION *_REGION *_ZONE *_PROJECT *_DIR *_NAME *MODEL MODEL_ID *DATASET`

// countNames hold numbers that may be as long as a numeric password.
const countNames = "*SEED *STEPS *TIMEOUT *SIZE *BYTES *TOKENS *DATE MAX_* NUM_* N_*"

func matchesAny(patterns, name string) bool {
	return slices.ContainsFunc(strings.Fields(patterns), func(pattern string) bool {
		matches, _ := path.Match(pattern, name) // the patterns are well formed
		return matches
	})
}

func isOfSession(name string) bool {
	return matchesAny(sessionNames, name) && !matchesAny(workNames, name)
}

var secretName = lazyregexp.New(`(?i)pass(?:w|ph|code|_|$)|secret|token(?:$|[^is])|credential|cookie|webhook|private|bearer|` +
	`(?:key|pwd)s?(?:_|\d|$)|(?:^|_)(?:pw|pin|pat|otp|psk|jwt|dsn|sas|salt|auth|authorization|creds?|signature)(?:_|\d|$)`)

func hasSecretName(name string) bool { return secretName().MatchString(name) }

// isCredential goes by a variable's name, and by the shapes of tokens, keys and URLs with passwords. The path of a key's file is none.
func isCredential(name, value string) bool {
	switch {
	case slices.Contains([]string{"", "0", "1", "true", "false"}, strings.ToLower(value)):
		return false
	case hasSecretName(name):
		return !path.IsAbs(value) || !files.Exists(value)
	case isPaths(value) || plainValue().MatchString(value):
		return false
	}
	return len(mask.Detect(value)) > 0 || !utf8.ValidString(value)
}

const (
	plainNumber = `[-+]?(?:\d{1,6}|\d*\.\d+)(?:[eE][-+]?\d+)?`
	plainList   = plainNumber + `(?:[, ]` + plainNumber + `)*`
	plainWord   = `[a-zA-Z]{1,7}|[a-zA-Z\d:._-]{1,5}`
	objectURL   = `(?:gs|s3)://[\w.*/=-]+`
	version     = `v?\d{1,4}(?:\.\d{1,4}){2,3}`
)

var plainValue = lazyregexp.New(`^(?:|` + plainList + `|` + plainWord + `|` + objectURL + `|` + version + `)$`)

// longURL has room for a token in its path, as a private conda channel's has.
var longURL = lazyregexp.New(`https?://[^/\s]+/\S{16}`)

// isPlain reports whether a value that is no credential can be stored: it is too short for a password, or not shaped like one.
func isPlain(name, value string) bool {
	name = strings.ToUpper(name)
	isSetting := matchesAny(settingNames, name) && !longURL().MatchString(value)
	isCount := matchesAny(countNames, name) && strings.Trim(value, "0123456789-") == ""
	looksPlain := plainValue().MatchString(value) || isPaths(value) || files.Exists(value)
	return (isSetting || isCount || looksPlain) && utf8.ValidString(value)
}

// isPaths reports whether a value is a path or a list of them, of which one starts in a folder of this machine.
func isPaths(value string) bool {
	if strings.Contains(value, "://") || strings.ContainsAny(value, "=\n") {
		return false
	}
	return slices.ContainsFunc(strings.Split(value, ":"), func(element string) bool {
		top, _, _ := strings.Cut(strings.TrimPrefix(element, "/"), "/")
		return path.IsAbs(element) && top != "" && files.Exists("/"+top)
	})
}
