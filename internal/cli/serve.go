package cli

import (
	"log/slog"
	"os"
	"os/signal"
	"runtime"
	"strings"
	"syscall"

	"github.com/spf13/cobra"

	"github.com/gonogo-run/gonogo/internal/render"
	"github.com/gonogo-run/gonogo/internal/server"
	"github.com/gonogo-run/gonogo/internal/unit"
)

func (c *cli) serveCommand() *cobra.Command {
	cmd := &cobra.Command{
		Use:   "serve",
		Short: "Serve the dashboard and the API, for yourself or for teams",
		Long: `Serve shows this machine's runs, checks and GPUs in a browser.
Alone it listens only on loopback, and prints a link that signs you in.
The API's token is $GONOGO_TOKEN, or else the file server-token in the state folder, where --server on this machine finds it.
With --team, people join by invitation and launch templates against their team's allowance; the first start prints an admin's link.
It logs JSON to standard error. Ctrl-C leaves the runs' tasks going, and the next start takes them up.`,
		Example: "  gonogo serve\n  gonogo serve --team --listen :443 --url https://gonogo.example.org --tls-cert cert.pem --tls-key key.pem",
		Args:    noArguments,
	}
	var o server.StartOptions
	c.accountFlags(cmd)
	flags := cmd.Flags()
	flags.StringVar(&o.Listen, "listen", "127.0.0.1:8080", "the `ADDRESS` to listen on; port 0 takes a free one")
	flags.BoolVar(&o.Team, "team", false, "serve teams, with admins, members and allowances")
	flags.StringVar(&o.URL, "url", "", "the `URL` that people open, if that is not the address, as behind a proxy")
	flags.StringVar(&o.CertFile, "tls-cert", "", "serve TLS with the certificate in this `FILE`")
	flags.StringVar(&o.KeyFile, "tls-key", "", "the `FILE` of its private key")
	flags.BoolVar(&o.NewAdmin, "new-admin", false, "print an admin's link even if there is an admin")
	parsedFlag(cmd, &o.Rate, "request-limit", "let each person make `N` requests a second (default 50 with --team)", unit.Positive)
	cmd.MarkFlagsRequiredTogether("tls-cert", "tls-key")
	cmd.RunE = func(cmd *cobra.Command, _ []string) error {
		// The tasks and notify commands that the server starts must not inherit its token.
		o.Token = strings.TrimSpace(os.Getenv(tokenVariable))
		if err := os.Unsetenv(tokenVariable); err != nil {
			return err
		}
		// A check leaves much garbage on a small heap. Memory that is never touched costs nothing, and makes collections rare.
		ballast := make([]byte, 64<<20)
		defer runtime.KeepAlive(ballast)
		// A log whose reader has gone must not end the server.
		signal.Notify(make(chan os.Signal, 1), syscall.SIGPIPE)
		ctx, stop := signal.NotifyContext(cmd.Context(), os.Interrupt, syscall.SIGTERM)
		defer stop()
		s, err := server.Start(ctx, c.cfg, c.local.Checker, o, slog.New(slog.NewJSONHandler(c.stderr, nil)))
		if err != nil {
			return err
		}
		_ = show(c, s, func(p *render.Printer, s *server.Server) { p.Serving(s.URL, s.SignInLink, s.AdminLink) }) // the log has the address too
		return s.Serve()
	}
	return cmd
}
