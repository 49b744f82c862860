// Package server is the dashboard and the API, for one user or for teams. Both call the operations that the command line calls.
package server

import (
	"cmp"
	"context"
	"crypto/tls"
	"errors"
	"fmt"
	"log/slog"
	"net"
	"net/http"
	"net/url"
	"path/filepath"
	"runtime"
	"slices"
	"sync"
	"time"

	"golang.org/x/time/rate"

	"github.com/gonogo-run/gonogo/examples/classifier"
	"github.com/gonogo-run/gonogo/internal/config"
	"github.com/gonogo-run/gonogo/internal/ledger"
	"github.com/gonogo-run/gonogo/internal/preflight"
	"github.com/gonogo-run/gonogo/internal/run"
	"github.com/gonogo-run/gonogo/internal/team"
)

// shutdownGrace is how long requests have to finish once the server is told to stop.
const shutdownGrace = 10 * time.Second

// StartOptions are the flags of serve.
type StartOptions struct {
	Listen string
	Team   bool
	// URL is how people reach the server, where that is not the address that it listens on.
	URL               string
	CertFile, KeyFile string
	// Rate is how many requests a second one person may make. 0 is the mode's usual.
	Rate float64
	// NewAdmin asks for an admin's invitation even if there is an admin.
	NewAdmin bool
	// Token is the single user's. Without one, the state folder's is used.
	Token string
}

// Server listens, and has taken up its runs. Serve answers requests.
type Server struct {
	// URL is its address. AdminLink is set if it serves teams and has no admin yet, and SignInLink if it has a single user.
	URL        string `json:"url"`
	AdminLink  string `json:"admin_link,omitempty"`
	SignInLink string `json:"sign_in_link,omitempty"`

	isTeam     bool
	owner      owner
	unregister func()
	public     *url.URL
	log        *slog.Logger
	listener   net.Listener

	cfg     *config.Config
	sandbox *team.SandboxedChecker
	runs    *run.Runs
	ledger  *ledger.Ledger
	manager *run.Manager
	uploads *team.Uploads

	mux    *http.ServeMux
	routes map[string]route // by pattern
	// rate is how many requests a second one person may make.
	rate      float64
	anonymous addressLimiter
	// cores admits as many checks as can be worked on, so that many large ones cannot exhaust the memory.
	cores chan struct{}
	// shares has each person's share, by their id.
	shares sync.Map
	// closing ends the requests that would go on for as long as a run does.
	closing context.Context
}

// Start opens a server on the checker's project and the runs of the state folder.
func Start(ctx context.Context, cfg *config.Config, checker preflight.Checker, o StartOptions, log *slog.Logger) (_ *Server, err error) {
	home, err := config.Home()
	if err != nil {
		return nil, err
	}
	usualRate := 20_000.0
	if o.Team {
		usualRate = 50
	}
	s := &Server{
		isTeam: o.Team, log: log, cfg: cfg,
		sandbox: team.NewSandboxedChecker(cfg, checker, o.Team), uploads: &team.Uploads{Dir: filepath.Join(home, "uploads")},
		rate: cmp.Or(o.Rate, usualRate), anonymous: addressLimiter{buckets: map[string]*rate.Limiter{}},
		cores: make(chan struct{}, 2*runtime.GOMAXPROCS(0)), closing: ctx, unregister: func() {},
	}
	defer func() {
		if err != nil {
			err = errors.Join(err, s.close())
		}
	}()
	if err := s.listen(ctx, o); err != nil {
		return nil, err
	}
	if s.runs, err = run.Open(ctx, cfg, checker); err != nil {
		return nil, err
	}
	s.ledger = s.runs.Ledger()
	if o.Team {
		err = s.setUpTeams(ctx, o.NewAdmin)
	} else {
		err = s.setOwner(home, o.Token)
	}
	if err != nil {
		return nil, err
	}
	s.mount()
	s.manager, err = s.runs.Manage(ctx, log)
	return s, err
}

func (s *Server) listen(ctx context.Context, o StartOptions) (err error) {
	address, err := net.ResolveTCPAddr("tcp", o.Listen)
	switch {
	case err != nil:
		return fmt.Errorf("--listen must be an address such as 127.0.0.1:8080: %w", err)
	case !o.Team && (!address.IP.IsLoopback() || o.URL != ""):
		return errors.New("without --team the server listens only on loopback, such as 127.0.0.1:8080, and takes no --url")
	case !address.IP.IsLoopback() && o.URL == "":
		return errors.New("pass --url with the address that people will open, such as https://gonogo.example.org; links are made from it, and no other name is answered")
	}
	var secure *tls.Config
	if o.CertFile != "" {
		certificate, err := tls.LoadX509KeyPair(o.CertFile, o.KeyFile)
		if err != nil {
			return fmt.Errorf("the certificate cannot be used: %w", err)
		}
		secure = &tls.Config{Certificates: []tls.Certificate{certificate}, NextProtos: []string{"h2", "http/1.1"}}
	}
	if s.listener, err = new(net.ListenConfig).Listen(ctx, "tcp", address.String()); err != nil {
		return err
	}
	s.public = &url.URL{Scheme: "http", Host: s.listener.Addr().String()}
	if secure != nil {
		s.listener, s.public.Scheme = tls.NewListener(s.listener, secure), "https"
	}
	if o.URL != "" {
		u, err := url.Parse(o.URL)
		if err != nil || u.Scheme != "https" && u.Scheme != "http" || u.Hostname() == "" || u.Path != "" && u.Path != "/" {
			return fmt.Errorf("--url must be a scheme and a host, such as https://gonogo.example.org, not %q", o.URL)
		}
		s.public = &url.URL{Scheme: u.Scheme, Host: u.Host}
	}
	s.URL = s.public.String()
	if s.public.Scheme == "http" && !address.IP.IsLoopback() {
		s.log.Warn("without TLS, anyone on the network can read the tokens and sessions")
	}
	return nil
}

// setUpTeams gives a new team server its policy and its template, and one without an admin the only link to become that.
func (s *Server) setUpTeams(ctx context.Context, newAdmin bool) error {
	settings, err := s.ledger.Settings(ctx)
	if err == nil && settings.Policy == nil {
		err = errors.Join(
			s.ledger.SetTemplate(ctx, classifier.Name, classifier.Template),
			s.ledger.SetPolicy(ctx, team.FirstPolicy(s.cfg.Adapters)),
		)
	}
	if err != nil {
		return err
	}
	people, err := s.ledger.People(ctx)
	if err != nil || !newAdmin && slices.ContainsFunc(people, isAdmin) {
		return err
	}
	const label = "printed at the server's start"
	earlier, err := s.ledger.Secrets(ctx, 0)
	for _, invitation := range earlier {
		if invitation.Team == ledger.NoTeam && invitation.Label == label {
			err = errors.Join(err, s.ledger.Revoke(ctx, invitation.ID, 0))
		}
	}
	if err != nil {
		return err
	}
	issued, err := s.issue(ctx, ledger.Secret{Kind: ledger.Invitation}, team.NewSecret{Label: label, Days: 1})
	s.AdminLink = issued.Link
	return err
}

func isAdmin(p ledger.Person) bool { return p.Team == ledger.NoTeam }

// Serve answers until the context of Start is done. It then lets requests finish and stops supervising, which leaves the runs' tasks going.
func (s *Server) Serve() error {
	server := &http.Server{
		Handler: s, ErrorLog: slog.NewLogLogger(s.log.Handler(), slog.LevelWarn), DisableGeneralOptionsHandler: true,
		ReadHeaderTimeout: 10 * time.Second, ReadTimeout: 15 * time.Minute, IdleTimeout: 2 * time.Minute, MaxHeaderBytes: 64 << 10,
	}
	s.log.Info("serving", "url", s.URL, "address", s.listener.Addr().String(), "team", s.isTeam)
	failed := make(chan error, 1)
	go func() { failed <- server.Serve(s.listener) }()
	var err error
	select {
	case err = <-failed:
	case <-s.closing.Done():
		s.unregister() // before the address is free for anyone
		ctx, cancel := context.WithTimeout(context.Background(), shutdownGrace)
		defer cancel()
		if server.Shutdown(ctx) != nil {
			err = server.Close()
		}
	}
	defer s.log.Info("stopped")
	return errors.Join(err, s.close())
}

func (s *Server) close() error {
	s.unregister()
	if s.listener != nil {
		_ = s.listener.Close() // a shutdown has done so already
	}
	if s.manager != nil {
		s.manager.Close()
	}
	if s.runs != nil {
		return s.runs.Close()
	}
	return nil
}
